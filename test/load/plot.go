package main

// This file draws a load test's results as charts.

import (
	"fmt"
	"os"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

type point struct{ seconds, value float64 }

type series struct {
	name   string
	points []point
}

func (s *series) add(seconds, value float64) { s.points = append(s.points, point{seconds, value}) }

// panel is one chart. All share the axis of time.
type panel struct {
	title  string
	dots   bool
	series []series
}

const width, height, margin = 800.0, 130.0, 60.0

var colours = []string{"#1f6feb", "#d1495b", "#2e8540"}

// draw writes an SVG file. vegeta's own plot has room for latency alone.
func draw(path string, began time.Time, results []*vegeta.Result, samples []sample) error {
	latency, throughput := []series{{name: "ok"}, {name: "not ok"}}, []series{{name: "ok"}, {name: "not ok"}}
	perSecond, span := map[[2]int]float64{}, 1.0
	for _, r := range results {
		kind, ended := min(len(r.Error), 1), r.End().Sub(began).Seconds()
		latency[kind].add(r.Timestamp.Sub(began).Seconds(), r.Latency.Seconds()*1000)
		perSecond[[2]int{kind, int(ended)}]++
		span = max(span, ended)
	}
	pool, replicas := []series{{name: "warm"}, {name: "claimed"}, {name: "pool size"}}, []series{{name: "code-interpreter"}}
	for _, r := range samples {
		at := r.at.Sub(began).Seconds()
		pool[0].add(at, float64(r.warm))
		pool[1].add(at, float64(r.claimed))
		pool[2].add(at, float64(r.target))
		replicas[0].add(at, float64(r.replicas))
		span = max(span, at)
	}
	for second := range int(span) + 1 {
		for kind := range throughput {
			throughput[kind].add(float64(second), perSecond[[2]int{kind, second}])
		}
	}
	panels := []panel{{"Latency, ms", true, latency}, {"Replies a second", false, throughput}, {"Sandboxes", false, pool}, {"Replicas", false, replicas}}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" font-family="sans-serif" font-size="12">`+
		`<rect width="100%%" height="100%%" fill="white"/>`, width+2*margin, float64(len(panels))*(height+margin)+margin/2)
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%g %g)">`, margin, float64(i)*(height+margin)+margin*0.6)
		p.draw(&svg, span)
		svg.WriteString("</g>\n")
	}
	return os.WriteFile(path, []byte(svg.String()+"</svg>\n"), 0o644)
}

func (p panel) draw(svg *strings.Builder, span float64) {
	top := 1.0
	for _, s := range p.series {
		for _, at := range s.points {
			top = max(top, at.value)
		}
	}
	fmt.Fprintf(svg, `<text y="-10" font-weight="bold">%s</text><path d="M0 0V%gH%g" fill="none" stroke="gray"/>`, p.title, height, width)
	fmt.Fprintf(svg, `<text x="-6" y="4" text-anchor="end">%.0f</text><text x="-6" y="%g" text-anchor="end">0</text>`, top, height)
	for tick := 0.0; tick <= 1; tick += 0.25 {
		fmt.Fprintf(svg, `<text x="%g" y="%g" text-anchor="middle">%.0f s</text>`, tick*width, height+16, tick*span)
	}
	for i, s := range p.series {
		fmt.Fprintf(svg, `<text x="%d" y="-10" fill="%s">%s</text>`, 160+80*i, colours[i], s.name)
		var line strings.Builder
		for _, at := range s.points {
			x, y := at.seconds/span*width, (1-at.value/top)*height
			if p.dots {
				fmt.Fprintf(svg, `<circle cx="%.1f" cy="%.1f" r="2" fill="%s"/>`, x, y, colours[i])
			} else {
				fmt.Fprintf(&line, "%.1f,%.1f ", x, y)
			}
		}
		fmt.Fprintf(svg, `<polyline points="%s" fill="none" stroke="%s" stroke-width="1.5"/>`, &line, colours[i])
	}
}
