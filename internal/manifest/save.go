package manifest

import "github.com/taintctl/taintctl/internal/remedy"

// savedKey names the resources that kubectl was asked for. Its output does not: a cluster
// with no budgets and a command that forgot them give the same file.
const savedKey = "saved"

// SaveScript is the shell command that saves all that a snapshot needs. It adds the list of
// kinds only if kubectl read them all, and that list is what makes an absence mean "none".
func SaveScript() []remedy.Phrase {
	return []remedy.Phrase{
		remedy.Text("kinds=nodes,ns,pods,deploy,rs,sts,ds,rc,jobs,cronjobs,pdb,pvc,pv,sc,csinodes,volumeattachments,svc,quota,netpol"),
		remedy.Text("kinds=$kinds,mutatingwebhookconfigurations,validatingwebhookconfigurations"),
		remedy.Format(`%s $kinds -A -o json > cluster.json && echo "{\"`+savedKey+`\": \"$kinds\"}" >> cluster.json`, remedy.Kubectl("get")),
	}
}

// SaveCommand is SaveScript as text, for an error.
func SaveCommand() []string { return remedy.Plain(SaveScript()...) }
