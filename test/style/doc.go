// Package style tests the rules for the source that no linter has.
package style
