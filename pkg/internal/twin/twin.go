// Package twin finds out which texts depend on a secret, without knowing how they were made.
//
// A twin is the outcome of the same work with every secret replaced by a stand-in. What the real
// outcome has in common with its twins is public, and everything else is hidden. Twins come in
// pairs whose stand-ins differ, so that a chance likeness to one of them shows nothing.
//
// Make builds the twins, Compare finds the Places that differ, and Evidence hides those places in
// any version of the same object. The package is pure: it renders nothing and makes no request.
package twin

// Variant is one way of replacing secrets.
type Variant struct {
	// KeepsForm asks for stand-ins with the length and the punctuation of the secrets. Without it they
	// are blank: they have nothing in common with the secrets but their type.
	KeepsForm bool
	// Second is set for the second twin of a pair.
	Second bool
}

// pairs has the blank twins first, since they are the better evidence. The others are for a template
// that checks a secret's form, or takes it apart.
func pairs() [2][2]Variant {
	return [2][2]Variant{
		{{}, {Second: true}},
		{{KeepsForm: true}, {KeepsForm: true, Second: true}},
	}
}

// Secrets says where the values and the shape of a release depend on a secret.
type Secrets struct {
	// Hidden are the places in the values. It is nil if only the shape has secrets.
	Hidden *Places
	// InShape is set if a patch, a transformer, a manifest or an argument of the post-renderer has one.
	InShape bool
	// Texts are the secrets, and what templates made of them.
	Texts []string
}

// InValues reports whether a value depends on a secret. It takes a nil.
func (s *Secrets) InValues() bool { return s != nil && s.Hidden != nil }

// Twins are the outcomes of some work with stand-ins.
type Twins[T any] struct {
	// Outcomes is empty if Err is set.
	Outcomes []T
	// Blank is set if the stand-ins were blank.
	Blank bool
	// Err is why the first blank twin failed, if no pair succeeded. It has seen no secret.
	Err error
}

// Make returns the first pair of twins for which the work succeeds.
func Make[T any](work func(Variant) (T, error)) Twins[T] {
	var blankErr error
	for _, pair := range pairs() {
		first, err := work(pair[0])
		var second T
		if err == nil {
			second, err = work(pair[1])
		}
		if err == nil {
			return Twins[T]{Outcomes: []T{first, second}, Blank: !pair[0].KeepsForm}
		}
		if blankErr == nil {
			blankErr = err
		}
	}
	return Twins[T]{Err: blankErr}
}
