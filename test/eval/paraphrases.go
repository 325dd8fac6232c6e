package main

// This file lists the evaluation's questions that are worded differently from the documents that answer them.

import "sandchain/internal/chain/eval"

// about returns a maker of questions on one sample document.
func about(collection, name string) func(question, answer, holds string) eval.Question {
	return func(question, answer, holds string) eval.Question {
		q := ask(question, answer)
		q.Passage = &eval.Passage{Collection: collection, Document: "samples/" + name, Holds: holds}
		return q
	}
}

var (
	turbine  = about("research_docs", "tidal-turbine.md")
	barley   = about("research_docs", "barley-trial.md")
	battery  = about("research_docs", "battery-cell.html")
	report   = about("finance_docs", "annual-report.md")
	fund     = about("finance_docs", "fund-facts.md")
	travel   = about("finance_docs", "travel-policy.md")
	lease    = about("legal_docs", "warehouse-lease.md")
	software = about("legal_docs", "software-agreement.md")
	handbook = about("legal_docs", "staff-handbook.md")
)

// paraphrases name their subject, but ask in other words than the passage's own.
func paraphrases() []eval.Question {
	return []eval.Question{
		turbine("How much electricity did the Marrowgate machine generate in year one?", "2140", "megawatt-hours"),
		turbine("What eroded the rotor at Marrowgate?", "sand", "pitting"),
		turbine("How often is the Marrowgate unit hauled up for maintenance?", "18", "crane barge"),
		turbine("How many times did marine mammals swim near the Marrowgate device?", "412", "approaches by seals"),
		barley("Which cultivar gave the biggest harvest without water at Quillfen?", "Amberwick", "yielded the most"),
		barley("Which fungal infection troubled the Quillfen crop?", "mildew", "only serious disease"),
		barley("What became of the Quillfen harvest that was unfit for making beer?", "feed", "too much protein"),
		battery("How long does it take to top up a flat Vessantine battery quickly?", "22", "fast charge"),
		battery("How well does the Vessantine battery hold up in winter weather?", "87", "below freezing"),
		battery("Which farm waste goes into the Vessantine battery's electrode?", "walnut", "hard carbon"),
		report("What was the turnover of Drossmere Lantern Works?", "48.6", "Revenue for the year"),
		report("What is the headcount at Drossmere Lantern Works?", "317", "company employed"),
		report("Which foreign country buys the most from Drossmere?", "Norway", "largest export market"),
		report("How much money does Drossmere owe to lenders?", "12", "only debt"),
		fund("What does it cost annually to stay invested in Pellucid Harbour?", "0.45", "management fee"),
		fund("How much money do I need to start investing in Pellucid Harbour?", "2500", "smallest first subscription"),
		fund("If I sell my Pellucid Harbour shares, how soon do I get the cash?", "4|four", "proceeds reach"),
		travel("What is the most that Drossmere staff can spend on overnight accommodation?", "165", "Hotel costs"),
		travel("What does Drossmere pay me for driving my own car?", "38|0.38", "private vehicle"),
		travel("What is Drossmere's deadline for handing in my expenses after a journey?", "45", "must be filed"),
		lease("How far ahead must we warn the owner if we want to move out of Brindlewharf?", "120", "written notice"),
		lease("Who has to fix a leak in the ceiling at Brindlewharf?", "landlord", "maintains the roof"),
		lease("In which city are quarrels over the Brindlewharf contract settled?", "Rotterdam", "single arbitrator"),
		software("What uptime does Tarnwell promise?", "99.7", "guarantees that the service"),
		software("What is the most we could recover in damages from Tarnwell?", "250000", "total liability"),
		software("If Tarnwell is hacked, how quickly must they tell us?", "36", "breach of personal data"),
		handbook("How much vacation do people at Hollowmere get?", "28", "paid leave"),
		handbook("How long is the trial period for a fresh hire at Hollowmere?", "4|four", "serve a probation"),
		handbook("How much time off does Hollowmere give when you have a baby?", "20", "birth or an adoption"),
		handbook("After quitting Hollowmere, how long must I wait before joining a rival firm?", "9|nine", "direct competitor"),
	}
}
