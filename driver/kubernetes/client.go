package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tonnage/tonnage/internal/fault"
)

const (
	// pageSize is kubectl's, and the rate is the scheduler's.
	pageSize                    = "500"
	requestsPerSecond, atABurst = 50, 100
	// requestTimeout is the API server's own.
	requestTimeout = time.Minute
	manager        = "tonnage"
)

// client is the bare REST client, as the typed ones would link every API group.
type client struct {
	api             *rest.RESTClient
	context, server string
}

func newClient(c Config) (*client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = c.Kubeconfig, nil, false
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.Context})
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fault.Inputf("cannot read the kubeconfig: %w", err)
	} else if c.Context != "" && raw.Contexts[c.Context] == nil {
		// What was written may be an address with a password.
		return nil, fault.Inputf("the kubeconfig has no context of the name after kubernetes://; kubectl config get-contexts lists them")
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fault.Inputf("no kubeconfig names a cluster: set KUBECONFIG, or give a context after kubernetes://")
	} else if err != nil {
		return nil, fault.Inputf("cannot use the kubeconfig: %w", err)
	}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer, config.ContentType = serializer.NewCodecFactory(scheme).WithoutConversion(), runtime.ContentTypeJSON
	config.QPS, config.Burst, config.Timeout = requestsPerSecond, atABurst, requestTimeout
	config.UserAgent, config.WarningHandler = manager, rest.NoWarnings{}
	api, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fault.Inputf("cannot use the kubeconfig: %w", err)
	}
	if api.Client == nil {
		api.Client = &http.Client{Timeout: requestTimeout}
	}
	base := api.Get().URL()
	server := strings.TrimSuffix(strings.ToLower(base.Host), ":443") + strings.TrimRight(base.Path, "/")
	return &client{api, cmp.Or(c.Context, raw.CurrentContext), server}, nil
}

// do makes a request. The REST client itself tries again when the server says how soon.
func (c *client) do(ctx context.Context, r *rest.Request) ([]byte, error) {
	result := r.Do(ctx)
	body, _ := result.Raw()
	switch err := result.Error(); {
	case apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("%s refuses the credentials, which may have expired: %w", c.server, err)
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w; examples/kubernetes/rbac.yaml has the rights that tonnage needs", err)
	case err != nil:
		if failure, ok := err.(*url.Error); ok { //nolint:errorlint // Only its own text is replaced.
			err = failure.Err // Its URL may hold a user's name.
		}
		return nil, fmt.Errorf("%s: %w", c.server, err)
	}
	return body, nil
}

func (c *client) get(ctx context.Context, path string, object any) error {
	body, err := c.do(ctx, c.api.Get().AbsPath(path))
	if err != nil {
		return err
	}
	return unmarshal(body, object)
}

// list visits the objects at a path that match a label selector, a page at a time.
func (c *client) list(ctx context.Context, path, selector, kind string, visit visitor) error {
	for next := ""; ; {
		body, err := c.do(ctx, c.api.Get().AbsPath(path).Param("limit", pageSize).Param("labelSelector", selector).Param("continue", next))
		if err != nil {
			return err
		}
		if next, err = readLists(bytes.NewReader(body), kind, visit); err != nil {
			return fmt.Errorf("%s%s: %w", c.server, path, err)
		} else if next == "" {
			return nil
		}
	}
}

// listOf returns all that [client.list] visits.
func listOf[T any](ctx context.Context, c *client, path, selector string) (all []T, err error) {
	err = c.list(ctx, path, selector, "item", func(_ string, text []byte) error {
		all = append(all, *new(T))
		return unmarshal(text, &all[len(all)-1])
	})
	return all, err
}
