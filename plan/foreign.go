package plan

import (
	"regexp"
	"strings"
)

const whereManifestsGo = "taintctl init prints a plan, and check takes manifests in --manifests and a saved cluster in --snapshot"

// isPlan tells a file of another kind from a plan with faults, to spare its reader a page of unknown fields.
func isPlan(in input) bool {
	if in.shape != mapShape {
		in.addf(in.at, "this is %s, not a plan: a plan is a map that starts with apiVersion: %s; taintctl init prints one", in.shape, apiVersion)
		return false
	}
	version := in.get("apiVersion")
	if in.has("steps") || !in.has("apiVersion") || !in.has("kind") || strings.HasPrefix(version.text, "taintctl") {
		return true
	}
	in.addf(version.at, "this is a Kubernetes manifest (kind %s, apiVersion %s), not a plan: %s",
		quote(in.get("kind").text), quote(version.text), whereManifestsGo)
	return false
}

// blameManifest replaces the problem of a file that is over a limit, if it starts as what kubectl prints does. Splitting it would not help.
func blameManifest(source string, found *collector) {
	start := regexp.MustCompile(`^(?:[\s{]|---|#.*)*"?apiVersion"?: *"?([\w./-]+)`).FindStringSubmatch(source)
	if start != nil && !strings.HasPrefix(start[1], "taintctl") {
		*found = collector{file: found.file}
		found.addf(position{1, 1}, "this is a Kubernetes manifest (apiVersion %s), not a plan: %s", quote(start[1]), whereManifestsGo)
	}
}
