package preflight

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
)

func TestTheCopiesOfAnOperatorsPodsCountAsOneTemplate(t *testing.T) {
	var drafts []cluster.Draft
	for _, owner := range []string{"db", "db", "db", "web", "api"} {
		drafts = append(drafts, cluster.Draft{Template: cluster.TemplateID{Owner: cluster.Ref{Name: owner}}})
	}
	if kept, gaps := firstTemplates(drafts, 3); len(kept) != 5 || len(gaps) != 0 {
		t.Errorf("with room for all, it keeps %d drafts and says %q", len(kept), gaps)
	}
	if kept, gaps := firstTemplates(drafts, 2); len(kept) != 4 || !strings.Contains(strings.Join(gaps, ""), "2 of the 3 templates") {
		t.Errorf("with room for two templates, it keeps %d drafts and says %q", len(kept), gaps)
	}
}
