package harness

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// Request is one call to the API server, as its audit log has it.
type Request struct {
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is "nodes" or "pods/eviction", say; it is empty for discovery.
	Resource        string
	Namespace, Name string
	URI             string
	User, UserAgent string
	// Code is the HTTP status of the reply.
	Code int
	// Body is what taintctl sent, as JSON.
	Body string
	Time time.Time
}

// DryRun reports whether the request asked for no effect.
func (r Request) DryRun() bool {
	return strings.Contains(r.URI, "dryRun=All") || strings.Contains(r.Body, `"dryRun":["All"]`)
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s: %d", r.Verb, r.Resource, strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"), r.Code)
}

// RequestLog holds requests in the order in which the server received them.
type RequestLog []Request

// Where returns those that match.
func (rs RequestLog) Where(match func(Request) bool) RequestLog {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !match(r) })
}

// To returns those for one of these resources.
func (rs RequestLog) To(resources ...string) RequestLog {
	return rs.Where(func(r Request) bool { return slices.Contains(resources, r.Resource) })
}

// Verb returns those with one of these verbs.
func (rs RequestLog) Verb(verbs ...string) RequestLog {
	return rs.Where(func(r Request) bool { return slices.Contains(verbs, r.Verb) })
}

// Writes returns the attempts to change something. Dry runs and access reviews change nothing.
func (rs RequestLog) Writes() RequestLog {
	return rs.Verb("create", "update", "patch", "delete", "deletecollection").Where(func(r Request) bool {
		return !r.DryRun() && !strings.HasSuffix(r.Resource, "reviews")
	})
}

// Evictions returns the attempts to evict a pod, refused ones included.
func (rs RequestLog) Evictions() RequestLog { return rs.Writes().To("pods/eviction") }

// Succeeded returns those that the server granted.
func (rs RequestLog) Succeeded() RequestLog {
	return rs.Where(func(r Request) bool { return r.Code < 300 })
}

// Refused returns those that it did not.
func (rs RequestLog) Refused() RequestLog {
	return rs.Where(func(r Request) bool { return r.Code >= 300 })
}

// Names returns the name of each request's object.
func (rs RequestLog) Names() []string {
	var names []string
	for _, r := range rs {
		names = append(names, r.Name)
	}
	return names
}

// Requests returns all that taintctl has asked since the test began, or since
// [Cluster.ForgetRequests]: all requests of the accounts that the harness gives it.
func (c *Cluster) Requests() RequestLog {
	c.t.Helper()
	return c.AuditLog().Where(func(r Request) bool { return strings.HasPrefix(r.User, accountPrefix) })
}

// podDeletes returns the outright deletions of pods by taintctl or by a controller,
// such as the one that enforces NoExecute. A kubelet finishing a termination is not one.
func (c *Cluster) podDeletes() RequestLog {
	c.t.Helper()
	log := c.AuditLog()
	return log.Writes().To("pods").Verb("delete", "deletecollection").Succeeded().Where(func(r Request) bool {
		program, _, _ := strings.Cut(r.UserAgent, "/")
		// A real kubelet reports an evicted pod as finished a moment before it removes the object, and a controller may get there first.
		if c.cp.hasRealNodes() && program == "kube-controller-manager" && slices.ContainsFunc(log.Evictions().Succeeded(), func(e Request) bool {
			return e.Namespace == r.Namespace && e.Name == r.Name && e.Time.Before(r.Time)
		}) {
			return false
		}
		return program != "kwok" && program != "kubelet" && program != userAgent
	})
}

// ForgetRequests starts the audit log afresh.
func (c *Cluster) ForgetRequests() {
	c.t.Helper()
	c.AuditLog()
	c.audit.requests = nil
}

// AuditLog returns taintctl's requests, the administrator's writes (kubectl's
// too), and everyone's pod deletions and evictions.
func (c *Cluster) AuditLog() RequestLog {
	c.t.Helper()
	if c.cp.AuditLog == "" {
		c.t.Fatal("this sandbox keeps no audit log")
	}
	// A request is logged just after its reply is sent. Once a later one is in the log, so is it.
	marker := rand.Text()
	c.must(c.cp.client.Discovery().RESTClient().Get().AbsPath("/livez/ping").Param("marker", marker).Do(c.t.Context()).Error())
	c.Eventually("the audit log to catch up", func() bool {
		found, err := c.audit.read(c.cp.AuditLog, marker)
		c.must(err)
		return found
	})
	slices.SortStableFunc(c.audit.requests, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return slices.Clone(c.audit.requests)
}

type auditReader struct {
	offset   int64
	requests RequestLog
}

type auditEvent struct {
	Stage, Verb, RequestURI, UserAgent string
	User                               struct{ Username string }
	ObjectRef                          struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                     struct{ Code int }
	RequestObject                      json.RawMessage
	RequestReceivedTimestamp           time.Time
}

// read takes in the lines that have been added to the log, and reports whether the marker is among them.
func (a *auditReader) read(path, marker string) (found bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return false, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return found, nil
		}
		if err != nil {
			return false, err
		}
		a.offset += int64(len(line))
		var e auditEvent
		if err := json.Unmarshal(line, &e); err != nil {
			continue // The end of a line from before the test, or one that a killed server left unfinished.
		}
		switch {
		case strings.HasPrefix(e.RequestURI, "/livez/ping"):
			found = found || strings.Contains(e.RequestURI, marker)
		case (e.Verb == "watch") == (e.Stage == "ResponseStarted"): // A watch is logged twice.
			a.requests = append(a.requests, Request{
				Verb:      e.Verb,
				Resource:  strings.TrimSuffix(e.ObjectRef.Resource+"/"+e.ObjectRef.Subresource, "/"),
				Namespace: e.ObjectRef.Namespace,
				Name:      e.ObjectRef.Name,
				URI:       e.RequestURI,
				User:      e.User.Username,
				UserAgent: e.UserAgent,
				Code:      e.ResponseStatus.Code,
				Body:      string(e.RequestObject),
				Time:      e.RequestReceivedTimestamp,
			})
		}
	}
}
