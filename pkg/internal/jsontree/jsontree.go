// Package jsontree decodes JSON into the same maps, lists and numbers as the Kubernetes decoder, in about two thirds of its time.
package jsontree

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Decode gives whole numbers as int64, and others as float64.
func Decode(text []byte) (any, error) {
	// Kubernetes' decoder is lenient in these two ways too.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := readValue(decoder)
	if err != nil {
		return nil, errors.New("the answer is not whole JSON") // the decoder's error quotes the text, which may be secret
	}
	return value, nil
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case jsontext.KindBeginObject:
		return readFields(decoder)
	case jsontext.KindBeginArray:
		return readItems(decoder)
	case jsontext.KindString:
		return token.String(), nil
	case jsontext.KindNumber:
		return parseNumber(token.String())
	case jsontext.KindTrue, jsontext.KindFalse:
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func readFields(decoder *jsontext.Decoder) (map[string]any, error) {
	fields := map[string]any{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == jsontext.KindEndObject {
			return fields, err
		}
		name := token.String() // the next read invalidates the token
		fields[name], err = readValue(decoder)
		if err != nil {
			return nil, err
		}
	}
}

func readItems(decoder *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for decoder.PeekKind() != jsontext.KindEndArray {
		item, err := readValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return items, err
}

func parseNumber(text string) (any, error) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, nil
	}
	return strconv.ParseFloat(text, 64)
}
