// Counts the words of standard input, and prints the three most common.
//
//	go run top_words.go 127.0.0.1:7464 < LICENSE
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "sketchd/v1"
)

// retry sends the same request until the server answers it, up to eight times.
func retry(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := invoke(limited, method, request, reply, conn, options...)
		cancel()
		code := status.Code(err)
		if try == 8 || ctx.Err() != nil || code != codes.Unavailable && code != codes.DeadlineExceeded {
			return err
		}
		time.Sleep(75 * time.Millisecond << try)
	}
}

// nextBatch takes words by the thousand, because a call costs far more than an item.
func nextBatch(input *bufio.Scanner) (words []string) {
	for len(words) < 1000 && input.Scan() {
		words = append(words, input.Text())
	}
	check(input.Err())
	return words
}

func newClientID() string {
	id := make([]byte, 16)
	_, err := rand.Read(id)
	check(err)
	return hex.EncodeToString(id)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	address := "127.0.0.1:7464"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	conn, err := grpc.Dial(address, grpc.WithInsecure(), grpc.WithUnaryInterceptor(retry))
	check(err)
	defer conn.Close()
	sketches := pb.NewSketchServiceClient(conn)
	ctx := context.Background()
	client := newClientID()

	input := bufio.NewScanner(os.Stdin)
	input.Split(bufio.ScanWords)
	for sequence := uint64(1); ; sequence++ {
		words := nextBatch(input)
		if len(words) == 0 {
			break
		}
		_, err := sketches.Add(ctx, &pb.AddRequest{
			Name:   "words",
			Create: &pb.Spec{Kind: &pb.Spec_Topk{Topk: &pb.TopKSpec{IgnoreCase: true}}},
			Items:  &pb.Items{Texts: words},
			// With an id, the words count once however often they are sent.
			RequestId: &pb.RequestId{Client: client, Sequence: sequence, Confirmed: sequence - 1},
		})
		check(err)
	}

	answer, err := sketches.Query(ctx, &pb.QueryRequest{
		Names:       []string{"words"},
		SkipMissing: true,
		Question:    &pb.QueryRequest_Top{Top: &pb.TopQuestion{K: 3}},
	})
	check(err)
	for _, row := range answer.GetTop().GetRows() {
		fmt.Printf("%d %s\n", row.Lower, row.Item)
	}
}
