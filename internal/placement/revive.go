package placement

// Revive treats a node as if its kubelet were up again. Its taints are SetNode's to change.
func (m *Model) Revive(name string) {
	i, ok := m.nodes.byName[name]
	if !ok {
		return
	}
	revived := *m.nodes.list[i]
	revived.Status.Conditions = nil

	m.taints.forget(i)
	m.nodes.replace(i, &revived)
	m.taints.note(i)
	m.rules.rejudge(i, nil)
}
