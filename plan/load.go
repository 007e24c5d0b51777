package plan

// Load reads the plan in a file. A faulty plan gives a Problems error.
func Load(path string) (*Plan, error) { panic("contract") }

// Parse reads a plan from data. The name stands in messages, and Dir is the working directory.
func Parse(name string, data []byte) (*Plan, error) { panic("contract") }

// MarshalJSON gives the plan in the plan format with every default spelled out,
// so Parse reads it back, and two plans that mean the same give the same bytes. Dir is left out.
func (p *Plan) MarshalJSON() ([]byte, error) { panic("contract") }

// Problems is all that is wrong with a plan, in file order.
type Problems []Problem

// Error gives one "file:line:column: message" a line.
func (p Problems) Error() string { panic("contract") }

// Problem is one fault in a plan.
type Problem struct {
	File         string
	Line, Column int
	Message      string
}

// Schema returns the JSON Schema of the plan format.
func Schema() []byte { panic("contract") }
