package schedule

// The terms of the rule for logs, in the order of a model file. What one multiplies is a
// logarithm to base 2, unless its unit is given.
const (
	// How much of a record is kept when a job ends, as odds, and how many jobs the wider record counts for.
	tKeepKind = iota
	tKeepRequest
	tKeepUser
	tTrustKind
	tTrustRequest
	tTrustUser
	tTrustLength // the trust for run times, against that for weights
	tRunning     // how many long jobs one that is still running counts for
	tStale       // how many of a user's other jobs halve the worth of a record
	tGeometric   // the share of the geometric mean in a predicted run time

	// A job's priority is its weight and these.
	tRankLength
	tRankRequest // its request against its predicted run time
	tRankShare
	tRankCount // the jobs of its kind that wait
	tRankWaited
	tRankAge    // its wait, in patiences
	tRankWide   // its share itself
	tRankChance // for a job that fits now, which a wide one seldom does: its share times its age
	tRankRush   // that times the rush of the coming hours

	// The oldest job is overdue after the patience, which is the sum of these, in days.
	tPatience
	tPatienceBacklog  // the days of work that would wait if no room were ever wasted
	tPatienceOverload // the square of that
	tPatienceRush     // the job's share times the rush

	// A job may delay an overdue one if its weight and these come to more than 0.
	tPass
	tPassLength
	tPassRequest
	tPassShare
	tPassOldestShare
	tPassRush      // the rush when the overdue job would start
	tPassRushShare // that times its share
	tPassHeld      // less the days that it has held its reservation
	tPassLate      // less the square of how long it has been overdue, in patiences
	tPassLikely    // if it is predicted to end in time
	tPassRisk      // no part of the sum: the share of the request in the run time that is held against the reservation

	// A job that would delay a blocked one of higher priority yields if these come to more than 0.
	tYield
	tYieldPriority
	tYieldDelay
	tYieldWait // until the blocked job could start
	tYieldShare
	tYieldOwnShare
	tYieldRush
	tYieldRisk // as tPassRisk

	// A job leaves room for newcomers if these come to more than 0.
	tRoom
	tRoomDemand // the weight that arrives in jobs that it would shut out
	tRoomWeight
	tRoomLength
	tRoomShare
	tRoomLeft
	tRoomWaited
	tRoomAge
	tRoomCrowding // the share of newcomers that found too little free
	tRoomLately   // the same, of the last few
	tRoomHarm     // their mean slowdown from waiting
	tRoomBurst    // the weight of the last hour's
	tRoomRush
	tRoomBacklog
	tRoomNextEnd
	termCount
)

type terms [termCount]float32

// termSteps is the unit in which training moves each term. It is larger for one that multiplies what varies little.
var termSteps = terms{
	tKeepKind: 4, tKeepRequest: 4, tKeepUser: 4, tTrustKind: 4, tTrustRequest: 4, tTrustUser: 4, tTrustLength: 4, tRunning: 4, tStale: 4, tGeometric: 1,
	tRankLength: 0.7, tRankRequest: 0.7, tRankShare: 0.7, tRankCount: 0.7, tRankWaited: 0.7, tRankAge: 5, tRankWide: 4, tRankChance: 8, tRankRush: 4,
	tPatience: 1, tPatienceBacklog: 0.5, tPatienceOverload: 0.06, tPatienceRush: 2,
	tPass: 6, tPassLength: 1, tPassRequest: 1, tPassShare: 1, tPassOldestShare: 1.5, tPassRush: 4, tPassRushShare: 6, tPassHeld: 6, tPassLate: 10, tPassLikely: 10, tPassRisk: 1,
	tYield: 6, tYieldPriority: 1, tYieldDelay: 1.5, tYieldWait: 1.5, tYieldShare: 1.5, tYieldOwnShare: 1.5, tYieldRush: 4, tYieldRisk: 1,
	tRoom: 6, tRoomDemand: 1, tRoomWeight: 1, tRoomLength: 1, tRoomShare: 1, tRoomLeft: 1.5, tRoomWaited: 1, tRoomAge: 8,
	tRoomCrowding: 1.5, tRoomLately: 1.5, tRoomHarm: 1.5, tRoomBurst: 1, tRoomRush: 2, tRoomBacklog: 2, tRoomNextEnd: 1,
}
