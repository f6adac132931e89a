package gym

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
)

// protocol is the version of the frames, which only the Python package speaks. All numbers are little-endian.
//
// A frame from tonnage is the uint32 length of its JSON, a body, and the JSON. The first has no body and
// describes the game. The others answer requests: a float64 reward for each environment, then each one's
// float32 observation, then each one's mask of bytes. Their JSON, if there is any, lists [news].
//
// A request is an int64 for each environment, which is an action or one of the orders below, and then a uint64 seed for each.
const protocol = 1

const (
	orderSeed  = -1
	orderReset = -2
	orderKeep  = -3
)

// mostValues limits a frame to a gigabyte.
const mostValues = 1 << 28

// news tells that an episode has begun or, with Figures, ended. An action after its end begins the next.
type news struct {
	Env     int            `json:"env"`
	Seed    uint64         `json:"seed"`
	About   map[string]any `json:"about,omitempty"`
	Figures any            `json:"figures,omitempty"`
}

type server struct {
	envs           []env
	news           []*news
	request, frame []byte
	// These are the parts of the frame's body.
	rewards, values, masks []byte
}

// Serve plays some environments of a game until its input ends.
func Serve(ctx context.Context, game Game, envs int, in io.Reader, out io.Writer) error {
	cells := game.Rows * len(game.Columns)
	if most := min(mostValues/cells, 1<<16); envs < 1 || envs > most {
		return fault.Inputf("there must be from 1 to %d environments", most)
	}
	s := server{envs: make([]env, envs), news: make([]*news, envs), request: make([]byte, 16*envs), frame: make([]byte, 4+envs*(8+4*cells+game.Rows))}
	s.rewards, s.values, s.masks = s.frame[4:][:8*envs], s.frame[4+8*envs:][:4*cells*envs], s.frame[len(s.frame)-game.Rows*envs:]
	for i := range s.envs {
		s.envs[i].game = &game
		defer s.envs[i].close()
	}
	err := send(out, make([]byte, 4), map[string]any{"protocol": protocol, "rows": game.Rows, "columns": game.Columns})
	for err == nil {
		if _, err = io.ReadFull(in, s.request); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = s.answer(ctx, game.slow, out)
		}
	}
	return err
}

func (s *server) answer(ctx context.Context, slow bool, out io.Writer) (err error) {
	if slow && len(s.envs) > 1 {
		err = parallel.Each(len(s.envs), func(i int) error { return s.obey(ctx, i) })
	} else {
		for i := 0; i < len(s.envs) && err == nil; i++ {
			err = s.obey(ctx, i)
		}
	}
	if err != nil {
		return err
	}
	var all []*news
	for _, n := range s.news {
		if n != nil {
			all = append(all, n)
		}
	}
	if all == nil {
		return send(out, s.frame, nil)
	}
	return send(out, s.frame, all)
}

// obey carries out one environment's part of the request, and fills its part of the frame.
func (s *server) obey(ctx context.Context, i int) (err error) {
	e, order := &s.envs[i], int64(binary.LittleEndian.Uint64(s.request[8*i:]))
	var reward float64
	tell := true
	switch {
	case order == orderKeep:
		tell = false
	case order == orderSeed:
		err = e.seedWith(ctx, binary.LittleEndian.Uint64(s.request[8*(len(s.envs)+i):]))
	case order == orderReset || e.view == nil:
		err = e.reset(ctx)
	default:
		reward, err = e.step(int(order))
		tell = e.view == nil
	}
	if s.news[i] = nil; tell {
		s.news[i] = &news{i, e.seed, e.about, e.figures}
	}
	binary.LittleEndian.PutUint64(s.rewards[8*i:], math.Float64bits(reward))
	rows, size := e.game.Rows, len(s.values)/len(s.envs)
	values, mask := s.values[i*size:][:size], s.masks[i*rows:][:rows]
	clear(values)
	clear(mask)
	if e.view == nil {
		mask[0] = 1 // A trainer may draw an action here, and needs one to draw.
		return err
	}
	for k, value := range e.view.values {
		binary.LittleEndian.PutUint32(values[4*k:], math.Float32bits(value))
	}
	for k, allowed := range e.view.mask {
		if allowed {
			mask[k] = 1
		}
	}
	return err
}

// send writes a frame whose first four bytes are left for the length of its tail.
func send(out io.Writer, frame []byte, tail any) (err error) {
	var text []byte
	if tail != nil {
		if text, err = json.Marshal(tail); err != nil {
			return err
		}
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(text)))
	if _, err = out.Write(frame); err == nil && text != nil {
		_, err = out.Write(text)
	}
	return err
}
