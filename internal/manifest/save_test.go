package manifest

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheSaveCommand(t *testing.T) {
	page, err := os.ReadFile("../../docs/ci.md")
	if err != nil {
		t.Fatal(err)
	}
	if command := strings.Join(SaveCommand(), "\n"); !strings.Contains(string(page), command) {
		t.Errorf("docs/ci.md lacks:\n%s", command)
	}
}
