package cluster

import corev1 "k8s.io/api/core/v1"

// SameSystem is a selector of the nodes that run the operating system of the named node. It is empty if all do.
// A node with no label is taken to run Linux.
func (s *Snapshot) SameSystem(node string) string {
	switch {
	case s.windowsNodes == 0 || s.windowsNodes == len(s.nodes.items) || s.Node(node) == nil:
		return ""
	case runsWindows(s.Node(node)):
		return corev1.LabelOSStable + "=" + string(corev1.Windows)
	}
	return corev1.LabelOSStable + "!=" + string(corev1.Windows)
}

func runsWindows(node *corev1.Node) bool {
	return node != nil && node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
}

func (s *Snapshot) reindexNode(before, after *corev1.Node) {
	s.sortedNodes.Store(nil)
	if runsWindows(before) {
		s.windowsNodes--
	}
	if runsWindows(after) {
		s.windowsNodes++
	}
}
