package main

import (
	"bytes"
	"fmt"
	"go/constant"
	"go/format"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func writeExport(m *module, dir string) error {
	for _, p := range m.exported {
		source, err := declarations(p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.Path(), err)
		}
		folder := filepath.Join(dir, strings.TrimPrefix(p.Path(), m.path))
		err = os.MkdirAll(folder, 0o755)
		if err != nil {
			return err
		}
		err = os.WriteFile(filepath.Join(folder, exportFile), source, 0o644)
		if err != nil {
			return err
		}
	}
	return nil
}

// printer writes what importers of a package can see of it.
type printer struct {
	bytes.Buffer
	pkg     *types.Package
	imports map[string]string // paths by name
}

func declarations(pkg *types.Package) ([]byte, error) {
	p := &printer{pkg: pkg, imports: map[string]string{}}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if object.Exported() {
			p.declare(object)
		}
	}
	p.declareHiddenTypes()
	source := fmt.Appendf(nil, "package %s\n\nimport (\n", pkg.Name())
	for _, name := range slices.Sorted(maps.Keys(p.imports)) {
		source = fmt.Appendf(source, "%s %q\n", name, p.imports[name])
	}
	return format.Source(fmt.Appendf(source, ")\n%s", compilersName.ReplaceAllString(p.String(), "_")))
}

// compilersName is what the compiler calls an unnamed result of a function that ranges over a function.
var compilersName = regexp.MustCompile(`#rv\d+`)

// lowerCaseType matches a type's name, and not a parameter's, which a space follows.
var lowerCaseType = regexp.MustCompile(`\b([a-z]\w*)[,)\[\]\n]`)

// declareHiddenTypes adds the unexported types that the declarations so far mention.
func (p *printer) declareHiddenTypes() {
	declared := map[types.Object]bool{}
	for searched := 0; searched < p.Len(); {
		text := p.String()[searched:]
		searched = p.Len()
		for _, match := range lowerCaseType.FindAllStringSubmatch(text, -1) {
			object, isType := p.pkg.Scope().Lookup(match[1]).(*types.TypeName)
			if isType && !declared[object] {
				declared[object] = true
				p.declare(object)
			}
		}
	}
}

func (p *printer) qualify(other *types.Package) string {
	if other == p.pkg {
		return ""
	}
	name := other.Name()
	for n := 2; p.imports[name] != "" && p.imports[name] != other.Path(); n++ {
		name = fmt.Sprint(other.Name(), n)
	}
	p.imports[name] = other.Path()
	return name
}

func (p *printer) spell(t types.Type) string { return types.TypeString(t, p.qualify) }

func (p *printer) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		typeName := p.spell(object.Type())
		if strings.HasPrefix(typeName, "untyped ") {
			typeName = ""
		}
		value := object.Val().ExactString()
		if object.Val().Kind() == constant.Float {
			value = "1.0 * " + value // the exact form is a fraction of integers
		}
		fmt.Fprintf(p, "const %s %s = %s\n", object.Name(), typeName, value)
	case *types.TypeName:
		named, isDefined := object.Type().(*types.Named)
		if !isDefined {
			fmt.Fprintln(p, types.ObjectString(object, p.qualify))
			return
		}
		fmt.Fprintf(p, "type %s %s\n", p.spell(named), p.underlying(named))
		p.declareMethods(named)
	case *types.Func:
		body := ""
		if object.Signature().TypeParams().Len() > 0 {
			body = " {}" // the type checker wants one
		}
		fmt.Fprintln(p, types.ObjectString(object, p.qualify)+body)
	default:
		fmt.Fprintln(p, types.ObjectString(object, p.qualify))
	}
}

func (p *printer) underlying(named *types.Named) string {
	structure, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return p.spell(named.Underlying())
	}
	fields := p.fields(structure)
	if !types.Comparable(named) {
		fields = append(fields, "_ func() // not comparable")
	}
	return "struct {\n" + strings.Join(fields, "\n") + "\n}"
}

// fields lists the exported fields, and those that an unexported embedded struct promotes.
func (p *printer) fields(structure *types.Struct) (fields []string) {
	for field := range structure.Fields() {
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Exported() && field.Embedded():
			fields = append(fields, p.spell(field.Type()))
		case field.Exported():
			fields = append(fields, field.Name()+" "+p.spell(field.Type()))
		case field.Embedded() && isStruct:
			fields = append(fields, p.fields(inner)...)
		}
	}
	return fields
}

func (p *printer) declareMethods(named *types.Named) {
	receiver := named.Obj().Name()
	var parameters []string
	for parameter := range named.TypeParams().TypeParams() {
		parameters = append(parameters, parameter.Obj().Name())
	}
	if len(parameters) > 0 {
		receiver += "[" + strings.Join(parameters, ", ") + "]"
	}
	ofValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		method := selection.Obj()
		if !method.Exported() {
			continue
		}
		star := "*"
		if ofValue.Lookup(nil, method.Name()) != nil {
			star = ""
		}
		signature := strings.TrimPrefix(p.spell(method.Type()), "func")
		fmt.Fprintf(p, "func (%s%s) %s%s\n", star, receiver, method.Name(), signature)
	}
}
