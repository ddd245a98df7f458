package doctor

func releaseOrphan() Rule {
	return Rule{
		ID: "release-orphan", Severity: Warning,
		Finds: "a release that this state installed and no longer declares",
		check: func(s *snapshot) (found []Finding) {
			for _, t := range s.Orphans {
				found = append(found, Finding{
					Object: releaseName(t.ID), Message: "this state installed it, and no longer declares it",
					Evidence: []string{"its last revision carries the state's name, and no environment has it on this cluster"},
					Fix:      steps("declare it again, or remove it:", s.keelson("apply", t, "--prune="+t.ID.String())),
				})
			}
			return found
		},
	}
}
