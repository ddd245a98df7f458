package doctor

func luaOrder() Rule {
	return Rule{
		ID: "argocd-lua-order", Severity: Warning,
		Finds: "a health check whose verdict on a live object depends on the order of its conditions",
		check: eachScript(func(s *snapshot, c *config, sc *script) *Finding {
			if sc.orderEvidence == nil {
				return nil
			}
			return &Finding{
				Message: "the verdict of the health check for " + sc.kind + " depends on the order of status.conditions", Evidence: sc.orderEvidence,
				Fix: s.editConfig(c, "make the script in "+sc.key+" read every condition before it returns"),
			}
		}),
	}
}
