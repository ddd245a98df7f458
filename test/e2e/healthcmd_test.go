package e2e

import (
	"strings"
	"testing"
)

const gadgetFolder = "mine/example.org/Gadget/"

const failingGadget = `
apiVersion: example.org/v1
kind: Gadget
metadata: {name: one, namespace: shop}
status:
  conditions:
    - {type: Synced, status: "False"}
    - {type: Ready, status: "True"}
`

// gadgetBundle writes a bundle whose script decides at the first condition that it reads.
func gadgetBundle(t *testing.T) *story {
	t.Helper()
	s := newStory(t)
	s.write(gadgetFolder+"health.lua", `
print("noise")
for _, c in ipairs(obj.status.conditions) do
  if c.status == "False" then return {status = "Degraded", message = c.type} end
  if c.type == "Ready" then return {status = "Healthy"} end
end
return {status = "Healthy"}
`)
	s.write(gadgetFolder+"health_test.yaml",
		"tests:\n  - inputPath: testdata/failing.yaml\n    healthStatus: {status: Degraded, message: Synced}\n")
	s.write(gadgetFolder+"testdata/failing.yaml", failingGadget)
	return s
}

func TestHealthTestFindsAVerdictThatDependsOnOrder(t *testing.T) {
	s := gadgetBundle(t)
	s.ok("health", "test", "--no-permute", "./mine").has("1 passed, 0 failed").lacks("noise")
	r := s.fails("health", "test", "mine").has("[Synced=False, Ready=True] gives Degraded", "[Ready=True, Synced=False] gives Healthy")
	s.equal(strings.HasSuffix(r.stdout+r.stderr, "\n0 passed, 1 failed\n"), true)

	s.replace(gadgetFolder+"health.lua", `if c.type == "Ready" then return {status = "Healthy"} end`, "")
	s.ok("health", "test", "./mine").has("1 passed, 0 failed")

	s.replace(gadgetFolder+"health.lua", "message = c.type", "message = c.type:sub(1)")
	s.fails("health", "test", "./mine").has("health.lua:3:", "useOpenLibs")
	s.ok("health", "test", "./mine", "--open-libs")
}

func TestHealthTestRefusesBadInput(t *testing.T) {
	s := gadgetBundle(t)
	s.fails("health", "test", "crosplane").has(`did you mean "crossplane"?`, "./")
	s.fails("health", "test", "./none").has("does not exist")
	s.run("health", "tset").exits(3).has(`did you mean "test"?`)
	s.replace(gadgetFolder+"health_test.yaml", "failing.yaml", "gone.yaml")
	s.fails("health", "test", "./mine").has("health_test.yaml:2", "gone.yaml does not exist", "0 passed, 1 failed")
	s.write(gadgetFolder+"health_test.yaml", "tests: []\n")
	s.fails("health", "test", "./mine").has("no fixture")
	s.write(gadgetFolder+"health.lua", "local a = 1\nif a != 2 then end\n")
	s.fails("health", "test", "./mine").has(gadgetFolder + "health.lua:2: invalid Lua")
}

func TestHealthEvalJudgesFilesAndPipes(t *testing.T) {
	s := gadgetBundle(t)
	s.write("one.yaml", failingGadget)
	var one map[string]string
	s.ok("health", "eval", "one.yaml", "--bundle", "./mine", "--output", "json").decode(&one)
	s.equal(one, map[string]string{"status": "Degraded", "message": "Synced"})

	s.write("many.yaml", failingGadget+`---
{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "plain"}}]}
---
{apiVersion: v1, kind: ServiceList, items: [{metadata: {name: web}}]}
`)
	var many []map[string]string
	s.startProgram("sh", "-c", `cat many.yaml | "$0" health eval - --bundle ./mine -o json`, world.keelson).wait().exits(0).decode(&many)
	s.equal(many, []map[string]string{
		{"apiVersion": "example.org/v1", "kind": "Gadget", "namespace": "shop", "name": "one", "status": "Degraded", "message": "Synced"},
		{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "", "name": "plain", "status": "", "message": ""},
		{"apiVersion": "v1", "kind": "Service", "namespace": "", "name": "web", "status": "Healthy", "message": ""},
	})
	s.ok("health", "eval", "many.yaml", "--bundle", "./mine").has("Degraded", "not gated")

	s.write("bare.yaml", "{apiVersion: example.org/v1, kind: Gadget}")
	s.ok("health", "eval", "bare.yaml", "--bundle", "./mine").has("Unknown", "health.lua:2:")
	s.write("values.yaml", "replicas: 3\n")
	s.fails("health", "eval", "values.yaml").has("values.yaml:1: this is not a Kubernetes object")
	s.fails("health", "eval", "-").has("no object")
	s.run("health", "eval").exits(3)
}

func TestHealthCommandsUseTheStatesBundlesOrElseTheShippedOnes(t *testing.T) {
	s := gadgetBundle(t)
	s.ok("health", "test").has("crossplane", " 0 failed")
	s.ok("health", "list").has("*.upbound.io/*").lacks("Gadget")

	s.write("keelson.yaml", "health: [./mine]\nreleases: []\n")
	s.ok("health", "test", "--no-permute").has("1 passed, 0 failed")
	s.ok("health", "eval", gadgetFolder+"testdata/failing.yaml").has("Degraded")
	var listed []struct {
		Name             string
		Shipped, InState bool
		Kinds            []string
	}
	s.ok("health", "list", "--output", "json").has("crossplane").decode(&listed)
	s.equal(listed[0].Kinds, []string{"example.org/Gadget"})
	s.equal([]bool{listed[0].InState, listed[0].Shipped, listed[1].InState, listed[1].Shipped}, []bool{true, false, false, true})
}

func TestValidateFailsOnACheckThatFailsItsFixtures(t *testing.T) {
	const sound = `return {status = "Degraded", message = "Synced"}`
	s := gadgetBundle(t)
	orderly := s.read(gadgetFolder + "health.lua")
	s.chart("app", configMap("settings", "a: one"))
	s.write("charts/app/values.yaml", "configs: {cm: {}}")
	for _, state := range []string{
		"health: [./mine]\nreleases: [{name: app, namespace: shop, chart: ./charts/app}]",
		"releases: [{name: app, namespace: shop, chart: ./charts/app, argocd: {health: [./mine]}}]",
	} {
		s.write("keelson.yaml", "clusters: {alpha: {}}\n"+state)
		for script, said := range map[string]string{
			`return {status = "Degraded", message = string.lower("x")}`: "need useOpenLibs",
			`return {status = "Healthy"}`:                               "the verdict differs",
			`return {status = "Degraded", message = "other"}`:           "the verdict differs",
			`return {status = "degraded"}`:                              "health.lua:1",
			orderly:                                                     "[Ready=True, Synced=False] gives Healthy",
		} {
			s.write(gadgetFolder+"health.lua", script)
			s.fails("validate").has("keelson.yaml:2", "a check fails its fixture", "testdata/failing.yaml", said)
		}
		s.write(gadgetFolder+"health.lua", sound)
		s.ok("validate").has("is valid")
	}
}

func TestACheckThatIsSlowInsideTheVirtualMachineRunsOutOfTime(t *testing.T) {
	s := newStory(t)
	s.write("mine/bundle.yaml", "useOpenLibs: true")
	s.write("gadget.yaml", failingGadget)
	for _, script := range []string{
		`while true do xpcall(function() error("x") end, function() return 1 end) end`,
		`local digits = string.rep("1", 1e6) while true do tonumber(digits) end`,
		`local sparse = {} sparse[1e6] = 1 sparse[1e6] = nil while true do local _ = #sparse end`,
	} {
		s.write(gadgetFolder+"health.lua", script)
		s.ok("health", "eval", "gadget.yaml", "--bundle", "./mine").has("Unknown", "health.lua:1", "time limit of 1s")
	}
}
