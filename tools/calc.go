package tools

import (
	"context"

	"bobbin/tools/calc"
)

type calcArguments struct {
	Expression string `json:"expression" jsonschema:"e.g. (1+5%)^10*sqrt(2)+sin(30°)"`
}

func newCalc() Tool {
	tool := Define("calc", "Evaluate arithmetic exactly, with big numbers and the usual functions.",
		func(_ context.Context, _ Call, args calcArguments) (Result, error) {
			value, err := calc.Evaluate(args.Expression)
			if err != nil {
				return failure("Cannot calculate: %v.", err), nil
			}
			return Result{Text: value}, nil
		})
	tool.Parrots = true
	return tool
}
