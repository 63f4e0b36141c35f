// A stand-in for Pyroscope's push service, on loopback. It enforces the default limits, decodes
// each profile with pprof's own reader, and appends what it accepts to ./received as JSON.
//
// Each line of ./script, if there is one, is used up by one request, and says how to fail it:
// "ok", "drop", or an HTTP status and an error code.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/pprof/profile"
)

const (
	maxProfileBytes = 4 << 20
	maxStacks       = 16000
	maxDepth        = 1000
	maxLabels       = 30
	maxSeries       = 5000
	bytesASecond    = 4e6
	burstBytes      = 2e6
)

var (
	labelName   = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	uuid        = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	errTooFast  = errors.New("push rate limit exceeded")
	credentials = flag.String("authorization", "", "the Authorization header to insist on")
)

type series struct {
	Labels  []struct{ Name, Value string }
	Samples []struct {
		ID         string
		RawProfile []byte
	}
}

type received struct {
	Labels    map[string]string `json:"labels"`
	Tenant    string            `json:"tenant"`
	Type      string            `json:"type"`
	Samples   int64             `json:"samples"`
	Weight    int64             `json:"weight"`
	Functions map[string]int64  `json:"functions"`
	Apps      []string          `json:"apps"`
}

type server struct {
	sync.Mutex
	active    map[string]bool
	stamps    map[string]bool
	allowance float64
	refilled  time.Time
}

func checkLabels(s series) (map[string]string, error) {
	labels := map[string]string{}
	for _, label := range s.Labels {
		_, twice := labels[label.Name]
		if twice || !labelName.MatchString(label.Name) || len(label.Name) > 1024 ||
			len(label.Value) > 2048 || !utf8.ValidString(label.Value) {
			return nil, fmt.Errorf("bad label %q", label.Name)
		}
		labels[label.Name] = label.Value
	}
	if len(labels) > maxLabels || labels["service_name"] == "" || labels["__name__"] == "" {
		return nil, errors.New("bad set of labels")
	}
	return labels, nil
}

func (s *server) decode(compressed []byte) (*profile.Profile, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(reader)
	if err != nil || len(raw) > maxProfileBytes {
		return nil, errors.New("profile damaged or too large")
	}
	s.allowance += time.Since(s.refilled).Seconds() * bytesASecond
	s.refilled = time.Now()
	if s.allowance > burstBytes {
		s.allowance = burstBytes
	}
	if float64(len(raw)) > s.allowance {
		return nil, errTooFast
	}
	s.allowance -= float64(len(raw))
	return profile.ParseData(raw)
}

func (s *server) accept(got *received, p *profile.Profile) error {
	age := time.Since(time.Unix(0, p.TimeNanos))
	if len(p.Sample) > maxStacks || age > time.Hour || age < -10*time.Minute {
		return errors.New("too many stacks, or outside the ingestion window")
	}
	got.Type = fmt.Sprint(got.Labels["__name__"], ":", p.SampleType[1].Type, ":",
		p.SampleType[1].Unit, ":", p.PeriodType.Type, ":", p.PeriodType.Unit)
	names := map[string]bool{}
	for _, sample := range p.Sample {
		names[fmt.Sprint(got.Labels, sample.Label)] = true
		if len(sample.Location) > maxDepth {
			return errors.New("stack too deep")
		}
		got.Samples += sample.Value[0]
		got.Weight += sample.Value[1]
		got.Functions[sample.Location[0].Line[0].Function.Name] += sample.Value[0]
	}
	got.Apps = append([]string{}, p.Sample[0].Label["app"]...)
	for name := range names {
		stamp := fmt.Sprint(name, p.TimeNanos/1e6)
		if s.stamps[stamp] {
			return errors.New("a second profile of one series and time")
		}
		s.stamps[stamp], s.active[name] = true, true
	}
	if len(s.active) > maxSeries {
		return errors.New("too many series")
	}
	return nil
}

func (s *server) push(request *http.Request) error {
	var body struct{ Series []series }
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		return err
	}
	for _, one := range body.Series {
		labels, err := checkLabels(one)
		if err != nil {
			return err
		}
		for _, sample := range one.Samples {
			got := received{Labels: labels, Tenant: request.Header.Get("X-Scope-OrgID"),
				Functions: map[string]int64{}}
			p, err := s.decode(sample.RawProfile)
			if err != nil {
				return err
			}
			if !uuid.MatchString(sample.ID) {
				return errors.New("bad ID")
			}
			if err := s.accept(&got, p); err != nil {
				return err
			}
			line, _ := json.Marshal(got)
			appendTo("received", string(line))
		}
	}
	return nil
}

func appendTo(path, line string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}

func nextStep() []string {
	script, _ := os.ReadFile("script")
	first, rest, _ := strings.Cut(string(script), "\n")
	if first != "" {
		_ = os.WriteFile("script", []byte(rest), 0o644)
	}
	return append(strings.Fields(first), "ok")
}

func refuse(out http.ResponseWriter, status int, code, message string) {
	appendTo("refusals", message)
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(map[string]string{"code": code, "message": message})
}

func (s *server) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	s.Lock()
	defer s.Unlock()
	step := nextStep()
	if step[0] == "drop" {
		panic(http.ErrAbortHandler)
	}
	if status, err := strconv.Atoi(step[0]); err == nil {
		refuse(out, status, step[1], "as scripted")
	} else if request.Header.Get("Authorization") != *credentials {
		refuse(out, 401, "unauthenticated", "got "+request.Header.Get("Authorization"))
	} else if request.URL.Path != "/push.v1.PusherService/Push" || request.Method != "POST" ||
		request.Header.Get("Content-Type") != "application/json" {
		refuse(out, 404, "not_found", "no such service")
	} else if err := s.push(request); errors.Is(err, errTooFast) {
		refuse(out, 429, "resource_exhausted", err.Error())
	} else if err != nil {
		refuse(out, 400, "invalid_argument", err.Error())
	} else {
		fmt.Fprint(out, "{}")
	}
}

func main() {
	secure := flag.Bool("tls", false, "serve HTTPS, and write the certificate to ca.pem")
	flag.Parse()
	listener := httptest.NewUnstartedServer(
		&server{active: map[string]bool{}, stamps: map[string]bool{}})
	if *secure {
		listener.StartTLS()
		appendTo("ca.pem", string(pem.EncodeToMemory(
			&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})))
	} else {
		listener.Start()
	}
	appendTo("url", listener.URL)
	time.Sleep(10 * time.Minute)
}
