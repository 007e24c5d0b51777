package plan

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/internal/catalog"
)

// Waiver lets a plan go on in spite of a finding.
type Waiver struct {
	// Finding is a finding code that can be waived.
	Finding string
	// Workloads is empty for all workloads.
	Workloads     Globs
	Kind          string
	AcceptPending bool
	// Volumes limits a waiver of local-data to the volumes or claims with these names, of which one may be EveryEmptyDir. It is empty for all.
	Volumes []string
}

// EveryEmptyDir stands, among a waiver's volumes, for all that are made for the pod and deleted with it. No volume can have that name.
const EveryEmptyDir = "emptyDir"

func checkVolume(name string) error {
	if name != EveryEmptyDir && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%s is not the name of a volume or a claim: use lower-case letters, digits, '-' and '.', or the word %s", quote(name), EveryEmptyDir)
	}
	return nil
}

func waiverCodec() codec[Waiver] {
	return object("{finding: local-data, workloads: [shop/*]}",
		newField("finding", waivableFinding(), func(w *Waiver) *string { return &w.Finding },
			"The code of the finding to waive.").required("local-data"),
		newField("workloads", orSingleItem(nonEmptyList(glob(), "name a workload, or leave it out to waive the finding for all")),
			func(w *Waiver) *[]string { return (*[]string)(&w.Workloads) },
			"The workloads to waive it for, as namespace/name patterns. Without it, all."),
		newField("kind", parsedText("a kind such as StatefulSet", parseKind), func(w *Waiver) *string { return &w.Kind },
			"Waive it only for workloads of this kind, such as StatefulSet."),
		newField("acceptPending", boolean(), func(w *Waiver) *bool { return &w.AcceptPending },
			"With stranded: the gates ignore these pods, which may stay Pending for good.").withDefault("false"),
		newField("volumes", orSingleItem(nonEmptyList(checkedText("a volume's name", checkVolume), "name a volume, or leave it out to waive the finding for all")),
			func(w *Waiver) *[]string { return &w.Volumes },
			"With local-data: waive it only for the volumes or claims with these names. The word emptyDir stands for every emptyDir and ephemeral volume."),
	).validate(func(in input, w *Waiver) {
		if len(w.Volumes) > 0 && w.Finding != "local-data" {
			in.get("volumes").failf("it goes only with finding: local-data, not %s: remove it", w.Finding)
		}
		if w.AcceptPending && w.Finding != "stranded" {
			in.get("acceptPending").failf("it goes only with finding: stranded, not %s: remove it", w.Finding)
		}
		if (w.Finding == "whole-cluster" || w.Finding == "gate-firing") && (len(w.Workloads) > 0 || w.Kind != "") {
			in.failf("%s is not about a workload, so this waiver would never apply: remove workloads and kind", w.Finding)
		}
	})
}

func waivableFinding() codec[string] {
	allowed := slices.DeleteFunc(catalog.Findings(), func(f catalog.Finding) bool { return f.Instead != "" })
	f := enum(convert(allowed, func(f catalog.Finding) string { return f.Code })...)
	for _, finding := range catalog.Findings() {
		if finding.Instead != "" {
			f = f.reject(finding.Code, finding.Code+" cannot be waived: "+finding.Instead)
		}
	}
	return f.storedAs(unchanged)
}

// parseKind takes any kind, since a workload may be a custom resource, and corrects the letter case of the built-in ones.
func parseKind(text string) (string, error) {
	for _, known := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob", "Pod"} {
		if strings.EqualFold(text, known) {
			return known, nil
		}
		if strings.EqualFold(text, known+"s") {
			return "", fmt.Errorf("%s is not a kind: did you mean %s?", quote(text), known)
		}
	}
	if !regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`).MatchString(text) {
		return "", fmt.Errorf("%s is not a kind: write it as the finding does, such as StatefulSet", quote(text))
	}
	return text, nil
}

// Globs is a list of namespace/name patterns.
type Globs []string

// Match reports whether any pattern matches the workload "namespace/name".
func (g Globs) Match(workload string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		matched, err := path.Match(pattern, workload)
		return err == nil && matched
	})
}

func glob() codec[string] {
	return checkedText("a pattern such as shop/checkout or shop/*", checkGlob).withPattern(`^[^/]+/([^/]|\\/)+$`)
}

// checkGlob refuses the patterns that could match no workload, since the mistake would otherwise go unnoticed.
func checkGlob(pattern string) error {
	// An owner's name may hold anything, and a backslash makes the next character stand for itself.
	bare := regexp.MustCompile(`(?s)\\.`).ReplaceAllString(pattern, "_")
	namespace, name, _ := strings.Cut(bare, "/")
	_, err := path.Match(pattern, "")
	switch {
	case strings.ContainsAny(bare, ", \t\n"):
		return fmt.Errorf("%s has a comma or a space: write a list, as in [shop/cart, shop/checkout]", quote(pattern))
	case !strings.Contains(bare, "/"):
		return fmt.Errorf("%s is not namespace/name: write %s for a whole namespace, or %s for that name in any", quote(pattern), quote(pattern+"/*"), quote("*/"+pattern))
	case namespace == "" || name == "" || strings.Contains(name, "/"):
		return fmt.Errorf("%s is not namespace/name: write it like shop/checkout or shop/*", quote(pattern))
	case namespace != strings.ToLower(namespace):
		return fmt.Errorf("%s cannot match, as namespaces are in lower case: write namespace/name, not Kind/name", quote(pattern))
	case err != nil:
		return fmt.Errorf("%s is not a valid pattern: use *, ? and [a-z], and close each bracket", quote(pattern))
	}
	return nil
}
