// Load sends a running server code at a steady rate, and plots what it did. make load runs it.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"sandchain/pkg/event"
)

type options struct {
	server, key, code, plot string
	rate                    vegeta.Rate
	duration, wait, after   time.Duration
	cluster                 bool
}

func main() {
	o := options{key: os.Getenv("SANDCHAIN_API_KEY")}
	flag.StringVar(&o.server, "server", cmp.Or(os.Getenv("SANDCHAIN_SERVER"), "http://127.0.0.1:30080"), "the server's `URL`; a key is taken from SANDCHAIN_API_KEY")
	flag.StringVar(&o.code, "code", "print(6 * 7)", "the Python that each event runs, in a fresh sandbox")
	perSecond := flag.Float64("rate", 4, "events a second")
	flag.DurationVar(&o.duration, "duration", 30*time.Second, "how long to send for")
	flag.DurationVar(&o.wait, "wait", 2*time.Minute, "how long each event waits for its result")
	flag.DurationVar(&o.after, "after", 10*time.Second, "how long to go on watching the pool and the replicas")
	flag.BoolVar(&o.cluster, "cluster", false, "start from zero replicas, and read them, the pool and the first API key from the cluster that KUBECONFIG names")
	flag.StringVar(&o.plot, "plot", "bin/load.svg", "the SVG `file` to draw in")
	flag.Parse()
	err := errors.New("-rate and -duration must be above 0")
	if *perSecond > 0 && o.duration > 0 {
		o.rate = vegeta.Rate{Freq: 1, Per: time.Duration(float64(time.Second) / *perSecond)}
		err = run(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

// target gives each event an id of its own, as a repeated one would be answered from the log.
func (o options) target(t *vegeta.Target) (err error) {
	t.Method, t.URL = http.MethodPost, o.server+"/v1/events"
	t.Header = http.Header{
		"Ce-Specversion": {"1.0"}, "Ce-Id": {rand.Text()}, "Ce-Source": {"/load"}, "Ce-Type": {event.CodeRequested},
		"Content-Type": {"application/json"}, "Prefer": {fmt.Sprint("wait=", o.wait.Seconds())}, "Authorization": {"Bearer " + o.key},
	}
	t.Body, err = json.Marshal(event.CodeRequest{Code: o.code})
	return err
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if o.cluster {
		var err error
		if o.key, err = prepareCluster(ctx, o.key); err != nil {
			return err
		}
	}
	if _, err := o.sampleServer(ctx); err != nil {
		return err
	}
	began, watched := time.Now(), make(chan []sample)
	go func() { watched <- o.watch(ctx) }()
	attacker := vegeta.NewAttacker(vegeta.Timeout(o.wait+10*time.Second), vegeta.Proxy(nil))
	context.AfterFunc(ctx, func() { attacker.Stop() })
	var (
		results []*vegeta.Result
		metrics vegeta.Metrics
	)
	for result := range attacker.Attack(o.target, o.rate, o.duration, "") {
		// Failing code, and a wait that ran out, are no error in HTTP.
		var outcome event.Result
		if _ = json.Unmarshal(result.Body, &outcome); result.Error == "" && outcome.Status != event.StatusOK {
			result.Error = fmt.Sprint("the status was ", outcome.Status)
		}
		result.Body = nil
		results = append(results, result)
		metrics.Add(result)
	}
	metrics.Close()
	time.AfterFunc(o.after, stop)
	if err := errors.Join(vegeta.NewTextReporter(&metrics)(os.Stdout), os.MkdirAll(filepath.Dir(o.plot), 0o755), draw(o.plot, began, results, <-watched)); err != nil {
		return err
	}
	fmt.Println("The plot is in", o.plot)
	return nil
}
