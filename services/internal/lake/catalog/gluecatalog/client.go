package gluecatalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/awsconfig"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	answerTimeout  = time.Minute
	defaultRetries = 10
	firstPause     = 25 * time.Millisecond
	longestPause   = 5 * time.Second
)

// request holds an action's arguments, by Glue's names.
type request map[string]any

type client struct {
	endpoint, region, catalogID string
	credentials                 aws.CredentialsProvider
	signer                      *v4.Signer
	http                        *http.Client
	pace                        *catalog.Pace
	retries                     int
}

func newClient(ctx context.Context, properties map[string]string) (*client, error) {
	// Each region has a catalog of its own, so a guess would show an empty lake, or another one.
	loaded, err := awsconfig.From(properties, "glue.").Load(ctx, config.WithDefaultRegion(""))
	if err != nil {
		return nil, err
	}
	if loaded.Region == "" {
		return nil, fault.New(fault.Usage, "the Glue catalog has no region").WithRemedy("Set its glue.region, or AWS_REGION.")
	}
	c := &client{
		endpoint: endpoint(properties, loaded), region: loaded.Region, catalogID: properties["glue.id"],
		credentials: loaded.Credentials, signer: v4.NewSigner(), http: newHTTPClient(loaded), retries: defaultRetries,
	}
	if address, err := url.Parse(c.endpoint); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, fault.New(fault.Usage, "the catalog's glue.endpoint is not of the form https://host")
	}
	if text, isSet := properties["glue.max-retries"]; isSet {
		if c.retries, err = strconv.Atoi(text); err != nil || c.retries < 0 {
			return nil, fault.New(fault.Usage, "the catalog's glue.max-retries is %q, and must be a whole number, 0 or more", text)
		}
	}
	c.pace, err = catalog.NewPace(properties)
	return c, err
}

func endpoint(properties map[string]string, loaded aws.Config) string {
	standard := "https://glue." + loaded.Region + ".amazonaws.com"
	if strings.HasPrefix(loaded.Region, "cn-") {
		standard += ".cn"
	}
	given := cmp.Or(properties["glue.endpoint"], os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(loaded.BaseEndpoint), standard)
	return strings.TrimRight(given, "/") + "/"
}

// newHTTPClient takes the SDK's transport, which knows AWS_CA_BUNDLE. It follows no redirect, which would send a commit again.
func newHTTPClient(loaded aws.Config) *http.Client {
	buildable, isConfigured := loaded.HTTPClient.(*awshttp.BuildableClient)
	if !isConfigured {
		buildable = awshttp.NewBuildableClient()
	}
	return &http.Client{
		Transport: buildable.GetTransport(), Timeout: answerTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// read is exchange for an action that changes nothing, and so may be tried again.
func (c *client) read(ctx context.Context, action string, arguments request, reply any) error {
	for retry, pause := 0, firstPause; ; retry, pause = retry+1, min(2*pause, longestPause) {
		if err := c.pace.Wait(ctx); err != nil {
			return err
		}
		err := c.exchange(ctx, action, arguments, reply)
		if !fault.Is(err, fault.Transient) || retry == c.retries {
			return err
		}
		if wait.For(ctx, pause/2+rand.N(pause/2)) != nil {
			return err
		}
	}
}

// exchange makes one request, once. Its caller keeps the pace.
func (c *client) exchange(ctx context.Context, action string, arguments request, reply any) error {
	signed, err := c.sign(ctx, action, arguments)
	if err != nil {
		return err
	}
	response, err := c.http.Do(signed)
	if err != nil {
		return unreachable(action, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return unreachable(action, err)
	}
	if response.StatusCode != http.StatusOK {
		return classify(action, response, body)
	}
	if len(body) == 0 && action == "UpdateTable" { // It has nothing to tell.
		return nil
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return unreachable(action, err)
	}
	return nil
}

func (c *client) sign(ctx context.Context, action string, arguments request) (*http.Request, error) {
	if c.catalogID != "" {
		arguments["CatalogId"] = c.catalogID
	}
	body, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	signed, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	signed.Header.Set("Content-Type", "application/x-amz-json-1.1")
	signed.Header.Set("X-Amz-Target", "AWSGlue."+action)
	signed.Header.Set("User-Agent", "serac")
	credentials, err := c.credentials.Retrieve(ctx)
	if err != nil {
		return nil, withoutCredentials(err)
	}
	digest := sha256.Sum256(body)
	return signed, c.signer.SignHTTP(ctx, credentials, signed, hex.EncodeToString(digest[:]), "glue", c.region, time.Now())
}
