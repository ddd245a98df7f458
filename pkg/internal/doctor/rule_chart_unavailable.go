package doctor

func chartUnavailable() Rule {
	return Rule{
		ID: "chart-unavailable", Severity: Error,
		Finds: "a chart that cannot be fetched or loaded, as when its repository refuses us",
		check: eachTarget(func(_ *snapshot, t Target) *Finding {
			if t.ChartErr == nil || t.Cached {
				return nil
			}
			return &Finding{Message: "its chart cannot be fetched or loaded", Evidence: []string{t.ChartErr.Error()}, Fix: inputFix(t.ChartErr, "correct the release's chart and version, or its repository")}
		}),
	}
}
