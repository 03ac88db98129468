package hcleval

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// cidrArguments reads a range and the whole numbers after it.
func cidrArguments(args []cty.Value) (netip.Prefix, []int, error) {
	prefix, err := netip.ParsePrefix(args[0].AsString())
	if err != nil {
		return prefix, nil, fmt.Errorf("%q is not a range such as 10.0.0.0/16", args[0].AsString())
	}
	numbers := make([]int, len(args)-1)
	for i, arg := range args[1:] {
		if gocty.FromCtyValue(arg, &numbers[i]) != nil {
			return prefix, nil, errors.New("it takes whole numbers after the range")
		}
	}
	return prefix.Masked(), numbers, nil
}

// part returns the range with the given number among those that are bits longer than prefix.
func part(prefix netip.Prefix, bits int, number *big.Int) (netip.Prefix, error) {
	size := prefix.Addr().BitLen()
	if bits < 0 || bits > size-prefix.Bits() || number.Sign() < 0 || number.BitLen() > bits {
		return prefix, fmt.Errorf("%s has no part number %s that is %d bits longer", prefix, number, bits)
	}
	start := new(big.Int).Lsh(number, uint(size-prefix.Bits()-bits))
	start.Or(start, new(big.Int).SetBytes(prefix.Addr().AsSlice()))
	address, _ := netip.AddrFromSlice(start.FillBytes(make([]byte, size/8)))
	return netip.PrefixFrom(address, prefix.Bits()+bits), nil
}

func power(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

func cidrSubnet(args []cty.Value) (cty.Value, error) {
	prefix, numbers, err := cidrArguments(args)
	if err == nil {
		prefix, err = part(prefix, numbers[0], big.NewInt(int64(numbers[1])))
	}
	return cty.StringVal(prefix.String()), err
}

// cidrHost counts a negative number from the end.
func cidrHost(args []cty.Value) (cty.Value, error) {
	prefix, numbers, err := cidrArguments(args)
	if err != nil {
		return cty.NilVal, err
	}
	bits, number := prefix.Addr().BitLen()-prefix.Bits(), big.NewInt(int64(numbers[0]))
	if number.Sign() < 0 {
		number.Add(number, power(bits))
	}
	host, err := part(prefix, bits, number)
	return cty.StringVal(host.Addr().String()), err
}

// cidrSubnets lays ranges one after the other, each at the next address where one of its size can start.
func cidrSubnets(args []cty.Value) (cty.Value, error) {
	prefix, sizes, err := cidrArguments(args)
	if err != nil {
		return cty.NilVal, err
	}
	room, used := prefix.Addr().BitLen()-prefix.Bits(), new(big.Int)
	var ranges []cty.Value
	for _, bits := range sizes {
		if bits < 1 || bits > room {
			return cty.NilVal, fmt.Errorf("%s has no part that is %d bits longer", prefix, bits)
		}
		size := power(room - bits)
		number := new(big.Int).Add(used, size)
		number.Sub(number, big.NewInt(1)).Div(number, size)
		next, err := part(prefix, bits, number)
		if err != nil {
			return cty.NilVal, err
		}
		used.Mul(number, size).Add(used, size)
		ranges = append(ranges, cty.StringVal(next.String()))
	}
	return cty.TupleVal(ranges), nil
}
