// Package status reads, and prints, the state of Sandchain on a cluster.
package status

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"knative.dev/pkg/apis"
	"knative.dev/serving/pkg/apis/serving"
	servingclient "knative.dev/serving/pkg/client/clientset/versioned/typed/serving/v1"

	"sandchain/internal/sandbox/agentsandbox"
)

// Status is the roles and their sandboxes.
type Status struct {
	Services []Service `json:"services"`
	agentsandbox.Report
}

// Service is one Knative Service. Its replicas are counted over all its revisions.
type Service struct {
	Name     string `json:"name"`
	Ready    bool   `json:"ready"`
	Reason   string `json:"reason,omitempty"`
	Replicas int    `json:"replicas"`
	Wanted   int    `json:"wanted"`
}

// Read changes nothing, and wakes no role.
func Read(ctx context.Context, cluster *rest.Config, namespace, pool string) (s Status, err error) {
	if s.Services, err = services(ctx, cluster, namespace); err == nil {
		s.Report, err = agentsandbox.Inspect(ctx, cluster, namespace, pool)
	}
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%s has no Sandchain in the namespace %s; run make deploy, or choose another context: %w", cluster.Host, namespace, err)
	}
	return s, err
}

func services(ctx context.Context, cluster *rest.Config, namespace string) ([]Service, error) {
	client, err := servingclient.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	found, err := client.Services(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the Knative Services: %w", err)
	}
	revisions, err := client.Revisions(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list their revisions: %w", err)
	}
	all := []Service{}
	for _, service := range found.Items {
		s := Service{Name: service.Name, Ready: service.IsReady()}
		if ready := service.Status.GetCondition(apis.ConditionReady); ready != nil && !s.Ready {
			s.Reason = ready.Reason + ": " + ready.Message
		}
		for _, revision := range revisions.Items {
			if revision.Labels[serving.ServiceLabelKey] == s.Name {
				s.Replicas += count(revision.Status.ActualReplicas)
				s.Wanted += count(revision.Status.DesiredReplicas)
			}
		}
		all = append(all, s)
	}
	return all, nil
}

func count(n *int32) int {
	if n == nil {
		return 0
	}
	return max(int(*n), 0)
}

// Print writes s as tables.
func (s Status) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVICE\tREADY\tREPLICAS\tREASON")
	for _, service := range s.Services {
		fmt.Fprintf(table, "%s\t%t\t%d of %d\t%s\n", service.Name, service.Ready, service.Replicas, service.Wanted, service.Reason)
	}
	fmt.Fprintf(table, "\nPool %s: %d of %d warm. Claims: %d.\n", s.Pool.Name, s.Pool.Ready, s.Pool.Size, len(s.Claims))
	if s.Isolation.Verdict == "" {
		fmt.Fprintln(table, "Network isolation: to be tried before the first execution.")
	} else {
		fmt.Fprintf(table, "Network isolation: %s, as tried at %s.\n", s.Isolation.Verdict, s.Isolation.Time)
	}
	if len(s.Claims) > 0 {
		fmt.Fprintln(table, "\nCLAIM\tPOD\tEXPIRES\tSTATE")
	}
	for _, c := range s.Claims {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.Name, c.Pod, c.Expires.Format(time.RFC3339), c.State)
	}
	return table.Flush()
}
