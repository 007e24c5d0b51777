package audit

import "github.com/taintctl/taintctl/internal/conventions"

type taintRole conventions.TaintRole

const (
	roleDedication = taintRole(conventions.RoleDedication)
	roleDevice     = taintRole(conventions.RoleDevice)
	roleSystem     = taintRole(conventions.RoleSystem)
	roleOptIn      = taintRole(conventions.RoleOptIn)
	roleCondition  = taintRole(conventions.RoleCondition)
)

func roleOf(key string) taintRole { return taintRole(conventions.RoleOfTaint(key)) }

func (r taintRole) dedicates() bool { return conventions.TaintRole(r).Dedicates() }
