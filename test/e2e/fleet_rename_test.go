package e2e

import (
	"strings"
	"testing"
)

func TestARenamedReleaseRunsUntilTheNewOneIsHealthy(t *testing.T) {
	f := newFleet(t, "", "eu").installed()
	f.replace("keelson.yaml", "name: web,", "name: site, renamedFrom: web, wait: false,")
	f.change("web", "two\nfailsOn: test")
	f.fails("apply").has("web: uninstall (app 1.0.0; renamed to $NS-test/site", "it stays until $NS-test/site is healthy").lacks("Orphans")
	f.fails("apply", "--env", "test", "--prune")
	f.runs("web", "one one")
	f.runs("site", "two -")

	f.change("web", "three")
	f.ok("apply").inOrder("test/$NS-test/site  upgraded", "test/$NS-test/web  uninstalled", "eu/$NS-eu/site  installed",
		"eu/$NS-eu/web  uninstalled")
	f.runs("web", "- -")
	f.runs("site", "three three")
	f.clean().has("No changes: 4 releases")
}

func TestARenameHandsOverWhatBothReleasesHave(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(claim("data"), configMap("shared", "v: one, edited: chart"), configMap("{{ .Release.Name }}", "v: one"),
		hook(configMap("cleanup", "a: one"), "pre-delete"))
	s.chart("user", configMap("user", "uses: app"))
	s.state("app", "user, needs: [app]")
	s.ok("apply")
	uid := k.field("PersistentVolumeClaim/data", "metadata uid")
	k.edit("ConfigMap/shared", "data: {edited: by-hand}")

	s.ok("hold", "-l", "name=app", "--reason", "not now")
	s.replace("keelson.yaml", "name: app}", "name: shop, renamedFrom: $NS/app}")
	s.replace("keelson.yaml", "needs: [app]", "needs: [shop]")
	s.chart("user", configMap("user", "uses: shop"))
	s.fails("apply").has("it is renamed from $NS/app, which is held")
	s.ok("unhold", "-l", "name=shop")

	s.ok("apply").has("handed over by $NS/app", "its delete hooks do not run").inOrder("user  upgraded", "app  uninstalled")
	k.is("PersistentVolumeClaim/data", "metadata uid", uid)
	k.is("PersistentVolumeClaim/data", "metadata annotations meta.helm.sh/release-name", "shop")
	k.is("ConfigMap/shared", "data edited", "by-hand")
	k.hasNo("ConfigMap/app", "ConfigMap/cleanup")
	s.equal([]string{k.revisions("app"), k.revisions("shop")}, []string{"", "deployed"})
}

func TestAReleaseThatAwaitsItsRenameIsCheckedAndCanBeRolledBack(t *testing.T) {
	f := newFleet(t, "", "eu")
	f.replace("charts/app/templates/all.yaml", "{{ .Release.Name }}", `{{ .Release.Name | replace "site" "web" }}`)
	f.commit()
	f.installed().change("web", "two")
	f.ok("apply", "--wait=false")
	f.replace("keelson.yaml", "name: web,", "name: site, renamedFrom: web,")
	f.replace("keelson.yaml", "name: db,", "name: db, needs: [site],")
	f.change("db", "two")
	f.ok("apply", "--env", "test")

	f.breaks("eu", "web", "two")
	f.fails("status", "--env", "production").has("two does not work")
	f.ok("rollback", "--env", "production", "--to", "HEAD~2").
		has("$NS-eu/web: rollback").
		inOrder("eu/$NS-eu/db  held", "eu/$NS-eu/web  starting")
	f.ok("unhold", "--env", "production", "-l", "name=db")
	f.runs("web", "two one")
	f.ok("hold", "--env", "production", "-l", "name=site", "--reason", "not yet").has("Placed 1 hold", "this replaces the hold by")

	f.replace("keelson.yaml", " needs: [site],", "")
	f.commit()
	f.fails("apply").has("it is renamed from $NS-eu/web, which is held").lacks("rendered twice")
	f.runs("db", "two two")
	f.runs("web", "two one")
	f.ok("unhold", "--cluster", "eu", "-l", "namespace=$NS-eu,name=web").has("Lifted 1 hold")
}

func TestARenameThatFailedIsUndoneBySwappingTheNames(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, "image: {{ .Values.image }}"))
	release := func(keys string) {
		s.write("keelson.yaml", "name: $NS\nclusters: {alpha: {}}\n"+
			"releases: [{namespace: $NS, chart: ./charts/app, atomic: true, "+keys+"}]\n")
	}
	release("name: app, values: [{image: one}]")
	s.ok("apply")
	release("name: shop, renamedFrom: app, values: [{image: never-ready}]")
	s.fails("apply", "--timeout", "2").has("atomic: left as it is", "swap the two names")
	release("name: app, values: [{image: one}]")
	s.ok("diff").has("undo it with renamedFrom: $NS/shop")
	release("name: app, renamedFrom: shop, values: [{image: one}]")
	s.ok("apply").has("it takes its objects back")
	k.is("Deployment/web", "spec template spec containers 0 image", "one")
	s.equal(k.revisions("shop"), "")
	s.clean()
}

func TestARenameDoesNotTakeDataAlong(t *testing.T) {
	s := newStory(t)
	s.app(claim("{{ .Release.Name }}"))
	s.ok("apply")
	s.replace("keelson.yaml", "name: app}", "name: shop, renamedFrom: app}")
	s.fails("apply").has("PersistentVolumeClaim $NS/app: it would be deleted, and its data may go with it")
	s.equal(s.alpha().revisions("shop"), "")
}

func TestMistakesInARenameAreNamed(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("app", "a: one"))
	s.chart("other", configMap("other", "a: one"))
	for want, releases := range map[string][]string{
		"names the release itself":       {"app, renamedFrom: app"},
		"as NAME or NAMESPACE/NAME":      {"app, renamedFrom: alpha/$NS/old"},
		`not "Old One"`:                  {"app, renamedFrom: Old One"},
		"which is still declared":        {"app, renamedFrom: other", "other, installed: false"},
		"both app and other are renamed": {"app, renamedFrom: old", "other, renamedFrom: old"},
	} {
		s.state(releases...)
		s.fails("validate").has("keelson.yaml:", want)
	}
}

func TestAClusterThatLeavesItsEnvironmentCanBeCleared(t *testing.T) {
	team := newTeam(t, "db", "web")
	team.ok("apply")
	lines := strings.Split(team.read("keelson.yaml"), "\n")
	team.replace("keelson.yaml", lines[3]+"\n", "")
	team.push()
	team.ok("diff").has("Orphans", "beta/$NS/web", "2 orphans left running", "installed: false", "keelson destroy --cluster beta")
	team.run("doctor").has("keelson destroy --cluster beta")
	team.ok("history", "--cluster", "beta").has("$NS/web")

	// A pipeline's job for that cluster must neither pass nor empty it.
	team.run("apply", "--cluster", "beta").exits(3).has("cluster beta is in no environment")
	team.ok("apply", "--env", "infra-test", "--prune")
	team.fails("apply", "--cluster", "beta", "--prune").has("the run prunes 2 of the 2 releases")
	team.runs("beta", "db=one web=one")

	team.ok("apply", "--cluster", "beta", "--prune", "-l", "name=db")
	team.runs("beta", "db= web=one")
	team.ok("destroy", "--env", "infra-test", "--cluster", "beta", "--yes").has("cluster beta (in no environment)")
	team.runs("beta", "db= web=")
	team.run("destroy", "--cluster", "beta", "--yes").exits(3).has("cluster beta is in no environment, and has no release of this state")
	team.run("destroy", "--cluster", "bet", "--yes").exits(3).has(`did you mean "beta"?`)
	team.runs("alpha", "db=one web=one")
	team.clean().lacks("orphan")
}
