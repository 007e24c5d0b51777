package plan

import "strings"

// command is an argv. Its arguments are kept exactly, spaces and empty ones too.
func command() codec[[]string] {
	argument := codec[string]{
		read: func(in input) string {
			// In quotes or a block, a lookalike character is taken to be intended.
			if !in.expect(textShape, "text (in quotes if it is null, or has a colon or brackets)") || !in.quoted && in.reportLookalike() {
				return ""
			}
			if strings.ContainsRune(in.text, 0) {
				in.failf("an argument cannot hold a NUL character: remove it")
			}
			return in.text
		},
		write:  toJSON[string],
		schema: schema{Type: []string{"string", "number", "boolean"}},
	}
	return nonEmptyList(argument.storedAs(unchanged), "give the program and its arguments, as in [./patch.sh, --quick]").validate(func(in input, argv *[]string) {
		switch {
		case in.shape == textShape:
			in.failf(`it runs without a shell, so write it as a list: [./patch.sh, --quick], or [sh, -c, %s]`, quote(in.text))
		case strings.TrimSpace((*argv)[0]) == "":
			in.failf("the program's name is empty: put it first, as in [./patch.sh, --quick]")
		}
	})
}
