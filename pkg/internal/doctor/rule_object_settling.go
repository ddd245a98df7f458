package doctor

func objectSettling() Rule {
	return Rule{
		ID: "object-settling", Severity: Info,
		Finds: "an object that is Progressing, but not yet for long",
		check: eachObject(func(s *snapshot, o *object) *Finding {
			if !s.settling(o) {
				return nil
			}
			return &Finding{
				Message: "it is not healthy yet", Evidence: o.evidence,
				Fix: steps("wait, or have it judged as stuck now:", s.keelson("doctor", o.release.Target.Target, "--stuck-after=0s")),
			}
		}),
	}
}
