package main

// This file implements `sandchain mcp`, a proxy from standard input and output to a server's Model Context Protocol
// endpoint.

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"sandchain/internal/service"
)

type mcpProxy struct {
	remote
	// workspace, if set, is the one that the server holds the tools to.
	workspace string
}

func mcpCommand() *cobra.Command {
	var r mcpProxy
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer a server's MCP tools on standard input and output",
		Args:  cobra.NoArgs,
	}
	workspace := cmd.Flags().StringP("workspace", "w", "", "hold the tools to the workspace with this `NAME`, and its forks")
	r.attach(cmd, func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("workspace") {
			if err := service.CheckName("--workspace", *workspace); err != nil {
				return err
			}
			r.workspace = *workspace
		}
		server, err := r.proxyTools(ctx)
		if err != nil {
			return err
		}
		return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(cmd.InOrStdin()), Writer: nopWriteCloser{r.stdout}})
	})
	_ = cmd.Flags().MarkHidden("json")
	return cmd
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }

// proxyTools returns an MCP server that passes each call on to the remote one.
func (r *mcpProxy) proxyTools(ctx context.Context) (*mcp.Server, error) {
	session, err := r.connectMCP(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	about := session.InitializeResult()
	server := mcp.NewServer(&mcp.Implementation{Name: "sandchain", Version: version}, &mcp.ServerOptions{Instructions: about.Instructions})
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, err := r.callTool(ctx, request)
			if err != nil {
				result = &mcp.CallToolResult{}
				result.SetError(r.explain(err, r.HasKey()))
			}
			return result, nil
		})
	}
	return server, nil
}

// callTool connects anew for each call, so that the command outlives a restart of the server.
func (r *mcpProxy) callTool(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	session, err := r.connectMCP(ctx, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, progress *mcp.ProgressNotificationClientRequest) {
			_ = request.Session.NotifyProgress(ctx, progress.Params)
		},
	})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	params := &mcp.CallToolParams{Name: request.Params.Name}
	if len(request.Params.Arguments) > 0 {
		params.Arguments = request.Params.Arguments
	}
	if token := request.Params.GetProgressToken(); token != nil {
		params.SetProgressToken(token)
	}
	result, err := session.CallTool(ctx, params)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError}, nil
}

func (r *mcpProxy) connectMCP(ctx context.Context, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	endpoint, httpClient := r.MCP()
	if r.workspace != "" {
		httpClient.Transport = pinning{httpClient.Transport, r.workspace}
	}
	transport := &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: httpClient, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "sandchain", Version: version}, options).Connect(ctx, transport, nil)
	if err != nil {
		// The SDK's error hides the cause, which a plain request shows.
		if _, cause := r.Caller(ctx); cause != nil {
			return nil, cause
		}
	}
	return session, err
}

// pinning adds the header that pins a workspace to each request.
type pinning struct {
	next      http.RoundTripper
	workspace string
}

func (p pinning) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Sandchain-Workspace", url.PathEscape(p.workspace))
	return p.next.RoundTrip(r)
}
