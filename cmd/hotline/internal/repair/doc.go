// Package repair holds whatever reads or writes Go source: the commands fix,
// vet, layout and gen (sbmpgen), and the packages that load code, plan padding
// and rewrite it. The public package analyzer follows the same rules.
//
// It may import every area but host, cli and dev. Only cli imports it.
package repair
