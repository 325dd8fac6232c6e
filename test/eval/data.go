package main

// This file generates two CSV files, and the evaluation's questions about them.

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"sandchain/internal/chain/eval"
)

type sale struct {
	region, product string
	units, price    int
}

type sales []sale

func newSales() (s sales) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		s = append(s, sale{
			[]string{"North", "South", "East", "West"}[random.IntN(4)], []string{"lamp", "cable", "switch"}[random.IntN(3)],
			10 + random.IntN(290), 3 + random.IntN(60),
		})
	}
	return s
}

func (s sales) csv() []byte {
	out := []byte("region,product,units,price\n")
	for _, r := range s {
		out = fmt.Appendf(out, "%s,%s,%d,%d\n", r.region, r.product, r.units, r.price)
	}
	return out
}

func (s sales) total(of func(sale) int) int {
	return sum(len(s), func(n int) int { return of(s[n-1]) })
}

func (s sales) units(where func(sale) bool) int {
	return s.total(func(r sale) int { return r.units * one(where(r)) })
}

// weather holds a month's temperatures and rainfall, in tenths.
type weather struct{ temperature, rain []int }

func newWeather() (w weather) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 31 {
		w.temperature, w.rain = append(w.temperature, 40+random.IntN(200)), append(w.rain, max(0, random.IntN(240)-80))
	}
	return w
}

// csv writes the file as a European spreadsheet would, with semicolons and decimal commas.
func (w weather) csv() []byte {
	out := []byte("day;temperature;rain\n")
	for i, t := range w.temperature {
		out = fmt.Appendf(out, "%d;%d,%d;%d,%d\n", i+1, t/10, t%10, w.rain[i]/10, w.rain[i]%10)
	}
	return out
}

func data(s sales, w weather) []eval.Question {
	var units []int
	for _, r := range s {
		units = append(units, r.units)
	}
	total := func(values []int) float64 { return float64(sum(len(values), func(n int) int { return values[n-1] })) }
	ofSales := func(question string, answer any) eval.Question { return with("sales.csv", ask(question, answer)) }
	ofWeather := func(question string, answer any) eval.Question { return with("weather.csv", ask(question, answer)) }
	return []eval.Question{
		ofSales("What is the total revenue in sales.csv? Revenue is units times price.", s.total(func(r sale) int { return r.units * r.price })),
		ofSales("How many units of the product lamp were sold, according to sales.csv?", s.units(func(r sale) bool { return r.product == "lamp" })),
		ofSales("What is the mean price in sales.csv, to two decimal places?", float64(s.total(func(r sale) int { return r.price }))/float64(len(s))),
		ofSales("What is the largest number of units in one row of sales.csv?", slices.Max(units)),
		ofSales("How many rows of sales.csv have more than 150 units?", s.total(func(r sale) int { return one(r.units > 150) })),
		ofSales("How many units did the West region sell, according to sales.csv?", s.units(func(r sale) bool { return r.region == "West" })),
		ofSales("In sales.csv, how many units were sold at a price above 30?", s.units(func(r sale) bool { return r.price > 30 })),
		ofWeather("What is the total rain in weather.csv?", total(w.rain)/10),
		ofWeather("What is the mean temperature in weather.csv, to two decimal places?", total(w.temperature)/10/float64(len(w.temperature))),
		ofWeather("What is the lowest temperature in weather.csv?", float64(slices.Min(w.temperature))/10),
		ofWeather("What is the difference between the highest and the lowest temperature in weather.csv?", float64(slices.Max(w.temperature)-slices.Min(w.temperature))/10),
		ofWeather("On how many days in weather.csv was the rain above zero?", sum(len(w.rain), func(n int) int { return one(w.rain[n-1] > 0) })),
	}
}
