package branch

import (
	"cmp"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// fromActions covers GitHub, Gitea and Forgejo, which all set GitHub's variables.
func fromActions(getenv func(string) string) build {
	ref := getenv("GITHUB_REF")
	number, isRequest := strings.CutPrefix(ref, "refs/pull/")
	// Under pull_request_target, the ref is the branch that the request is to be merged into.
	if head := getenv("GITHUB_HEAD_REF"); isRequest || head != "" {
		b := requestEvent(getenv("GITHUB_EVENT_PATH"))
		if isRequest {
			b.request, _, _ = strings.Cut(number, "/")
		}
		b.branch, b.request = cmp.Or(head, b.branch), cmp.Or(b.request, unnumbered)
		return b
	}
	if tag, isTag := strings.CutPrefix(ref, model.TagPrefix); isTag {
		return build{tag: tag}
	}
	if getenv("GITHUB_REF_TYPE") == "tag" {
		return build{tag: getenv("GITHUB_REF_NAME")}
	}
	return build{branch: cmp.Or(strings.TrimPrefix(ref, "refs/heads/"), getenv("GITHUB_REF_NAME"))}
}

// requestEvent reads what only the event's payload tells. Without one, nothing is known.
func requestEvent(path string) build {
	type end struct {
		Ref  string `json:"ref"`
		Repo struct {
			Name string `json:"full_name"`
		} `json:"repo"`
	}
	var event struct {
		Request struct {
			Number int `json:"number"`
			Head   end `json:"head"`
			Base   end `json:"base"`
		} `json:"pull_request"`
	}
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &event) != nil || event.Request.Number == 0 {
		return build{}
	}
	r := event.Request
	return build{branch: r.Head.Ref, request: strconv.Itoa(r.Number), fork: r.Head.Repo.Name != r.Base.Repo.Name}
}
