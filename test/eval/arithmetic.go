package main

// This file generates the evaluation's calculation questions, and computes their answers.

import (
	"math"
	"math/big"
	"strconv"
	"time"

	"sandchain/internal/chain/eval"
)

func arithmetic() []eval.Question {
	days := time.Date(2024, 11, 5, 0, 0, 0, 0, time.UTC).Sub(time.Date(2019, 3, 14, 0, 0, 0, 0, time.UTC)) / (24 * time.Hour)
	return []eval.Question{
		ask("What is 48271 times 3917?", 48271*3917),
		ask("What is 7 to the power of 19?", power(7, 19)),
		ask("What is the sum of the squares of the whole numbers from 1 to 250?", sum(250, func(n int) int { return n * n })),
		ask("How many prime numbers are there below 7000?", sum(6999, func(n int) int { return one(big.NewInt(int64(n)).ProbablyPrime(0)) })),
		ask("What is the greatest common divisor of 918918 and 510510?", new(big.Int).GCD(nil, nil, big.NewInt(918918), big.NewInt(510510))),
		ask("I put 8500 euros in an account that pays 4.2% a year, compounded yearly. How much is there after 13 years?", 8500*math.Pow(1.042, 13)),
		ask("How many days are there from 14 March 2019 to 5 November 2024?", int(days)),
		ask("In how many ways can 6 people be chosen from 41?", new(big.Int).Binomial(41, 6)),
		ask("What is the square root of 73129, to two decimal places?", math.Sqrt(73129)),
		ask("What is 15% of 240?", 240*15/100),
		ask("What is the remainder when 987654321 is divided by 1234?", 987654321%1234),
		ask("What is the sum of the digits of 3 to the power of 90?", digitSum(power(3, 90))),
		ask("What is the sum of all multiples of 7 below 5000?", sum(4999, func(n int) int { return n * one(n%7 == 0) })),
		ask("A train covers 342 km in 3 hours. What is its average speed in km/h?", 342/3),
	}
}

func followUps(s sales) []eval.Question {
	return []eval.Question{
		after("What is 3821 times 47?", ask("Now subtract 12345 from that.", 3821*47-12345)),
		after("What is the factorial of 14?", ask("And of 17?", new(big.Int).MulRange(1, 17))),
		with("sales.csv", after("How many units were sold in the North region, according to sales.csv?",
			ask("And in the South?", s.units(func(r sale) bool { return r.region == "South" })))),
		after("How much is the rent under the Brindlewharf lease?", lease("And the deposit?", "22200", "security deposit")),
		after("What is the sum of the whole numbers from 1 to 777?", ask("Multiply that by 13.", 13*sum(777, func(n int) int { return n }))),
		after("How deep is the Marrowgate turbine?", turbine("How long was its longest outage?", "26", "longest outage")),
		after("Convert 86 miles to kilometres, at 1.609344 km a mile.", ask("Do the same for 473 miles.", 473*1.609344)),
		with("sales.csv", after("How many rows does sales.csv have?", ask("What is the total of its units column?", s.units(func(sale) bool { return true })))),
	}
}

// mixed questions need a document and a calculation.
func mixed() []eval.Question {
	and := func(q eval.Question, answer any) eval.Question {
		q.Answers = append(q.Answers, ask("", answer).Answers...)
		return q
	}
	return []eval.Question{
		and(lease("How many days of notice end the Brindlewharf lease? Also, what is 7391 times 864?", "120", "written notice"), 7391*864),
		and(handbook("How many days of paid leave does the Hollowmere handbook give? Also calculate 2 to the power of 41.", "28", "paid leave"), power(2, 41)),
		and(turbine("At what depth does the Marrowgate turbine stand, and what is the factorial of 13?", "38", "depth of"), new(big.Int).MulRange(1, 13)),
		and(software("Where does Tarnwell store customer data? And what is 90817 divided by 37, to two decimal places?", "Finland", "stored only"), 90817.0/37),
	}
}

func power(base, exponent int64) *big.Int {
	return new(big.Int).Exp(big.NewInt(base), big.NewInt(exponent), nil)
}

func sum(last int, term func(int) int) (total int) {
	for n := 1; n <= last; n++ {
		total += term(n)
	}
	return total
}

func one(when bool) int {
	if when {
		return 1
	}
	return 0
}

func digitSum(n *big.Int) (total int) {
	for _, digit := range n.String() {
		value, _ := strconv.Atoi(string(digit))
		total += value
	}
	return total
}
