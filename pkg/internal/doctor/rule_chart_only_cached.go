package doctor

func chartOnlyCached() Rule {
	return Rule{
		ID: "chart-only-cached", Severity: Warning,
		Finds: "a chart that is in this machine's cache, but can no longer be fetched",
		check: eachTarget(func(_ *snapshot, t Target) *Finding {
			if t.ChartErr == nil || !t.Cached {
				return nil
			}
			return &Finding{
				Message: "its chart is in this machine's cache, but a run elsewhere cannot fetch it", Evidence: []string{t.ChartErr.Error()},
				Fix: inputFix(t.ChartErr, "correct the release's chart and version, or its repository"),
			}
		}),
	}
}
