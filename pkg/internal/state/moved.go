package state

import "reflect"

func (p *place) setDir(dir string) { p.dir = dir }

// moved returns a copy whose paths are relative to another folder.
func moved[T any](spec T, dir string) T {
	move(reflect.ValueOf(&spec).Elem(), dir)
	return spec
}

func move(value reflect.Value, dir string) {
	if !value.CanSet() || value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		placed, ok := value.Addr().Interface().(interface{ setDir(string) })
		if ok {
			placed.setDir(dir)
		}
		if ok || hasKeys(value.Type()) {
			for _, field := range value.Fields() {
				move(field, dir)
			}
		}
	case reflect.Pointer:
		own := reflect.New(value.Type().Elem())
		own.Elem().Set(value.Elem())
		move(own.Elem(), dir)
		value.Set(own)
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for _, item := range value.Seq2() {
			move(item, dir)
		}
	case reflect.Map:
		own := reflect.MakeMap(value.Type())
		for key, item := range value.Seq2() {
			copied := reflect.New(item.Type()).Elem()
			copied.Set(item)
			move(copied, dir)
			own.SetMapIndex(key, copied)
		}
		value.Set(own)
	}
}
