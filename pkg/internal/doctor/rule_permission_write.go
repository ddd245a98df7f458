package doctor

func permissionWrite() Rule {
	return Rule{
		ID: "permission-write", Severity: Warning,
		Finds: "a missing permission that apply needs",
		check: func(s *snapshot) []Finding { return s.missing(false, "these credentials may not do what apply needs") },
	}
}
