package doctor

func luaSyntax() Rule {
	return Rule{
		ID: "argocd-lua-syntax", Severity: Error,
		Finds: "a health check in argocd-cm that does not compile",
		check: eachScript(func(s *snapshot, c *config, sc *script) *Finding {
			if sc.err == nil {
				return nil
			}
			return &Finding{
				Message: "the health check for " + sc.kind + " does not compile, so its objects are Unknown", Evidence: []string{sc.err.Error()},
				Fix: s.editConfig(c, "correct the Lua in "+sc.key),
			}
		}),
	}
}
