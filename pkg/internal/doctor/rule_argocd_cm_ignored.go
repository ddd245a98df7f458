package doctor

func configIgnored() Rule {
	return Rule{
		ID: "argocd-cm-ignored", Severity: Warning,
		Finds: "a key or field of argocd-cm that Argo CD passes over without a word",
		check: keyProblems(false, "a setting has no effect"),
	}
}
