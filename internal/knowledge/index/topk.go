package index

import (
	"cmp"
	"slices"
)

// candidate is a passage (a piece of a document) that has a search score, but whose text has not been loaded. It is
// identified by the batch that it was stored in, and its position there.
type candidate struct {
	batch  string
	offset int
	score  float32
}

// topK keeps the limit highest-scoring candidates, in bounded memory. The result does not depend on the order in which
// they are added.
type topK struct {
	limit int
	kept  []candidate
	full  bool
}

func (l *topK) add(c candidate) {
	if l.full && c.score < l.kept[l.limit-1].score {
		return
	}
	if l.kept = append(l.kept, c); len(l.kept) == 2*l.limit {
		l.trim()
	}
}

// trim sorts the candidates, best first, and drops those past the limit.
func (l *topK) trim() {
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
func (l *topK) scores() map[string]float32 {
	l.trim()
	scores := make(map[string]float32, len(l.kept))
	for _, c := range l.kept {
		scores[passageID(c.batch, c.offset)] = c.score
	}
	return scores
}
