package knowledgetest

import (
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

func otherLanguages(t *testing.T, s Fixture) {
	s.Put("ru.txt", "Арендатор возвращает ключи от нового здания.")
	s.Put("de.txt", "Die Verträge werden am Ende des Jahres von den Mietern gekündigt.")
	s.Put("es.txt", "Los inquilinos pagaron las reparaciones de la casa.")
	s.Put("fr.txt", "Les chevaux sont nourris chaque matin dans les écuries.")
	s.Put("ar.txt", "تفتح المكتبات في الصباح")
	s.Put("en.txt", "The rat is in the cellar of the house.")
	for query, document := range map[string]string{
		"арендаторов": "ru.txt", "ключей": "ru.txt", "Vertrag": "de.txt", "Mieter": "de.txt", "pagar": "es.txt", "reparación": "es.txt",
		"cheval": "fr.txt", "ECURIES": "fr.txt", "مكتبة": "ar.txt",
	} {
		s.Want(query, document)
	}
	s.Want("rate") // Its stem in Italian is "rat".

	// The first release stored a Russian word as it stood.
	old := store.Document{Tenant: s.Tenant, IndexName: s.Index.Name(), Document: event.Document{Collection: s.Collection, Name: "old.txt", Passages: 1}}
	if err := s.Store.Documents.Stage(t.Context(), &old); err != nil {
		t.Fatal(err)
	}
	if err := s.Index.Add(t.Context(), old, 0, []knowledge.Entry{{Text: "склады", Weights: map[string]float32{"склады": 1}}}); err != nil {
		t.Fatal(err)
	}
	if err := s.Store.Documents.Publish(t.Context(), old); err != nil {
		t.Fatal(err)
	}
	s.Want("Склады", "old.txt")
}
