package index

import (
	"cmp"
	"slices"
)

// candidate is a passage that has been scored but not read.
type candidate struct {
	batch  string
	offset int
	score  float32
}

// leaders keeps the best candidates of any number, in bounded memory. The order of the offers does not matter.
type leaders struct {
	limit int
	kept  []candidate
	full  bool
}

func (l *leaders) offer(c candidate) {
	if l.full && c.score < l.kept[l.limit-1].score {
		return
	}
	if l.kept = append(l.kept, c); len(l.kept) == 2*l.limit {
		l.trim()
	}
}

func (l *leaders) trim() {
	slices.SortFunc(l.kept, func(a, b candidate) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(cmp.Compare(a.batch, b.batch), cmp.Compare(a.offset, b.offset))
	})
	if l.full = len(l.kept) >= l.limit; l.full {
		l.kept = l.kept[:l.limit]
	}
}

// scores returns the best candidates' scores, by passage id.
func (l *leaders) scores() map[string]float32 {
	l.trim()
	scores := make(map[string]float32, len(l.kept))
	for _, c := range l.kept {
		scores[passageID(c.batch, c.offset)] = c.score
	}
	return scores
}
