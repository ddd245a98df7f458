package doctor

func appSharedResource() Rule {
	return Rule{
		ID: "app-shared-resource", Severity: Warning,
		Finds: "an object that two Applications claim",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			evidence := a.conditions("SharedResourceWarning")
			if len(evidence) == 0 {
				return nil
			}
			return &Finding{
				Message: "it shares objects with another Application", Evidence: evidence,
				Fix: "remove each object from the source of one of the two, and sync the other first, so that the object is not pruned",
			}
		}),
	}
}
