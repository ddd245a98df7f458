package script

import (
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua has no hook for allocation, so each expression that allocates is rewritten to
// tell the meter. No script can spell these names, so none can shadow or replace them.
const (
	hookText   = "(text)"   // an operand of ..
	hookKey    = "(key)"    // a key that is written, and its table if that is known
	hookBytes  = "(bytes)"  // any value, and a cost
	hookTable  = "(table)"  // a new table, and its number of fields
	hookReturn = "(return)" // the line from which the script returns
)

func hookNames() []string { return []string{hookText, hookKey, hookBytes, hookTable, hookReturn} }

// instrument returns a chunk that takes the hooks, and returns the metered script as a function.
func instrument(chunk []ast.Stmt, lastLine int) []ast.Stmt {
	main := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: rewriter{main: true}.block(chunk)}
	main.SetLine(1)
	main.SetLastLine(lastLine)
	return []ast.Stmt{
		&ast.LocalAssignStmt{Names: hookNames(), Exprs: []ast.Expr{&ast.Comma3Expr{}}},
		&ast.ReturnStmt{Exprs: []ast.Expr{main}},
	}
}

type rewriter struct {
	// main is true outside the script's own functions.
	main bool
}

func (r rewriter) block(statements []ast.Stmt) []ast.Stmt {
	var out []ast.Stmt
	for _, statement := range statements {
		out = append(append(out, r.statement(statement)...), statement)
	}
	return out
}

// statement rewrites a statement in place, and returns those that must run before it.
func (r rewriter) statement(statement ast.Stmt) (before []ast.Stmt) {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		for _, target := range s.Lhs {
			if field, ok := target.(*ast.AttrGetExpr); ok {
				field.Key = r.key(field.Key, field.Object)
				field.Object = r.expr(field.Object)
			}
		}
		r.exprs(s.Rhs)
	case *ast.LocalAssignStmt:
		// The compiler lets a local function call itself only while it has this very shape.
		if len(s.Exprs) == 1 {
			if function, ok := s.Exprs[0].(*ast.FunctionExpr); ok {
				rewriteFunction(function)
				return []ast.Stmt{chargeStatement(s, closureCost)}
			}
		}
		r.exprs(s.Exprs)
	case *ast.FuncDefStmt:
		rewriteFunction(s.Func)
		return []ast.Stmt{chargeStatement(s, closureCost)}
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = r.expr(s.Condition), r.block(s.Then), r.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step, s.Stmts = r.expr(s.Init), r.expr(s.Limit), r.expr(s.Step), r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.exprs(s.Exprs)
		s.Stmts = r.block(s.Stmts)
	case *ast.ReturnStmt:
		if r.main {
			before = append(before, callStatement(s, hookReturn, number(s.Line())))
		} else if len(s.Exprs) == 1 {
			if _, tail := s.Exprs[0].(*ast.FuncCallExpr); tail {
				before = append(before, chargeStatement(s, frameCost))
			}
		}
		r.exprs(s.Exprs)
	}
	return before
}

func rewriteFunction(function *ast.FunctionExpr) {
	function.Stmts = rewriter{}.block(function.Stmts)
	if function.ParList.HasVargs { // each call builds the table arg
		function.Stmts = append([]ast.Stmt{chargeStatement(function, tableCost)}, function.Stmts...)
	}
}

func (r rewriter) exprs(list []ast.Expr) {
	for i := range list {
		list[i] = r.expr(list[i])
	}
}

func (r rewriter) expr(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.StringConcatOpExpr:
		// A chain is joined in one step, so its links are counted once.
		_, chain := e.Rhs.(*ast.StringConcatOpExpr)
		e.Lhs, e.Rhs = call(e, hookText, r.expr(e.Lhs)), r.expr(e.Rhs)
		if !chain {
			e.Rhs = call(e, hookText, e.Rhs)
		}
	case *ast.TableExpr:
		for _, field := range e.Fields {
			if field.Key != nil {
				field.Key = r.key(field.Key, nil)
			}
			field.Value = r.expr(field.Value)
		}
		return call(e, hookTable, e, number(len(e.Fields)))
	case *ast.FunctionExpr:
		rewriteFunction(e)
		return call(e, hookBytes, e, number(closureCost))
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expr(e.Func), r.expr(e.Receiver)
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expr(e.Expr)
	}
	return expr
}

// key meters a key that is written to a table. Constant names are too few to count.
func (r rewriter) key(key, table ast.Expr) ast.Expr {
	if _, constant := key.(*ast.StringExpr); constant {
		return key
	}
	if !repeatable(table) {
		table = &ast.NilExpr{}
	}
	return call(key, hookKey, r.expr(key), table)
}

// repeatable reports whether an expression can be evaluated twice to no effect.
func repeatable(expr ast.Expr) bool {
	switch e := expr.(type) {
	case *ast.IdentExpr, *ast.StringExpr, *ast.NumberExpr:
		return true
	case *ast.AttrGetExpr:
		return repeatable(e.Object) && repeatable(e.Key)
	default:
		return false
	}
}

func place[T ast.PositionHolder](node T, at ast.PositionHolder) T {
	node.SetLine(at.Line())
	node.SetLastLine(at.LastLine())
	return node
}

func number(n int) ast.Expr { return &ast.NumberExpr{Value: strconv.Itoa(n)} }

func call(at ast.PositionHolder, hook string, args ...ast.Expr) ast.Expr {
	return place(&ast.FuncCallExpr{Func: place(&ast.IdentExpr{Value: hook}, at), Args: args, AdjustRet: true}, at)
}

func callStatement(at ast.PositionHolder, hook string, args ...ast.Expr) ast.Stmt {
	for _, arg := range args {
		place(arg, at)
	}
	return place(&ast.FuncCallStmt{Expr: call(at, hook, args...)}, at)
}

func chargeStatement(at ast.PositionHolder, cost int) ast.Stmt {
	return callStatement(at, hookBytes, &ast.NilExpr{}, number(cost))
}
