package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

// repository is a Helm repository that counts what is fetched.
type repository struct {
	*httptest.Server
	downloads, indexes atomic.Int64
}

func serveCharts(dir string) *repository {
	r := &repository{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ".tgz") {
			r.downloads.Add(1)
		} else {
			r.indexes.Add(1)
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, request)
	}))
	return r
}
