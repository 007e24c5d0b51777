package manifest

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheSaveCommand(t *testing.T) {
	page, err := os.ReadFile("../../docs/snapshots.md")
	if err != nil {
		t.Fatal(err)
	}
	if command := strings.Join(SaveCommand(), "\n"); !strings.Contains(string(page), command) {
		t.Errorf("docs/snapshots.md lacks:\n%s", command)
	}
}
