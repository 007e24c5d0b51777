package cluster

// SavedKey names the resources that kubectl was asked for. Its output does not: a cluster
// with no budgets and a command that forgot them give the same file.
const SavedKey = "saved"

// SaveCommand is the shell command that saves all that a snapshot needs. It adds the list of
// kinds only if kubectl read them all, and that list is what makes an absence mean "none".
func SaveCommand() []string {
	return []string{
		"kinds=nodes,ns,pods,deploy,rs,sts,ds,rc,jobs,cronjobs,pdb,pvc,pv,sc,csinodes,volumeattachments",
		`kubectl get $kinds -A -o json > cluster.json && echo "{\"` + SavedKey + `\": \"$kinds\"}" >> cluster.json`,
	}
}
