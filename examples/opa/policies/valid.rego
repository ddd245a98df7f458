package gateway

default allow := false

allow if {
  input.method == "GET"
}
