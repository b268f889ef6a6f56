// Package phrase holds all that the bot says in its own words, in English and Chinese.
package phrase

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Phrase is one thing that the bot says.
type Phrase int

// The phrases. A notice says what happened and what to do next, in one sentence.
const (
	Thinking Phrase = iota
	Waiting
	Attached
	NotAttached
	Unshowable
	CutShort
	OutOfSteps
	Forgot

	Help
	Stopped
	NothingToStop
	WasReset
	MayNotReset
	Facts
	NoFacts
	ConfirmErasure
	Erased

	NoJobs
	MoreJobs
	JobCancelled
	JobGone
	JobNotYours
	JobPaused
	CallingModerators
	Solved

	NotAllowed
	TooBusy
	TooFast
	UserBudget
	ChannelBudget
	TotalBudget

	Request
	SeeAbove
	RequestSent
	WasApproved
	WasDenied
	Lapsed
	Undecided
	Written

	Unread
	Unseen
	FileTooLarge
	FileUnsupported
	FileEmpty
	FileDamaged
	FileEncoding
	FileUnavailable

	ModelDown
	ModelMisconfigured
	ModelNoCredit
	ModelTooLong
	ModelFiltered
	ModelEmpty
	Broken
)

type wording struct{ english, chinese string }

var wordings = [...]wording{
	Thinking: {"Thinking…", "思考中…"},
	Waiting:  {"I'm busy with other questions. Yours is in the queue.", "我正在处理其他问题，你的问题已在排队。"},
	Attached: {
		"This answer is long, so its middle is left out here. The attached file has all of it.",
		"回答较长，这里省略了中间部分，完整内容见附件。"},
	NotAttached: {
		"Part of this answer is left out because I can't attach files here; ask me for that part.",
		"我无法在这里上传文件，所以省略了部分回答；请单独向我询问那一部分。"},
	Unshowable: {
		"The chat service refused to show part of my answer; ask me to put it another way.",
		"聊天平台拒绝显示部分回答；请让我换一种说法。"},
	OutOfSteps: {"I ran out of steps before I could finish; try a narrower question.", "我在完成之前用尽了步数，请把问题缩小一些。"},
	Forgot: {
		"(The model refused this thread's earlier messages, so I have gone on without them.)",
		"（模型拒绝了本话题中较早的消息，因此我没有参考它们。）"},
	CutShort: {"(The answer reached its length limit. Ask me to continue.)", "（回答已达长度上限，可以让我继续。）"},

	Help: {
		"Mention me or send me a direct message, and I'll answer in the thread. " +
			"Follow-ups need no mention until someone else speaks.\n\n" +
			"- `stop` ends my work on your questions in this thread\n" +
			"- `reset` makes me start this thread afresh, if you began it\n" +
			"- `memory` lists what I remember in this place\n" +
			"- `schedules` lists this place's reminders and jobs\n" +
			"- `forget me` removes you from my memory\n" +
			"- `help` shows this\n\nTools that I can use for you: %s",
		"提及我或给我发私信，我会在话题中回答。在别人发言之前，追问无需再提及我。\n\n" +
			"- `stop`（停止）结束我在本话题中对你的问题的处理\n" +
			"- `reset`（重置）让我重新开始本话题，仅限发起人\n" +
			"- `memory`（记忆）列出我在这里记住的内容\n" +
			"- `schedules`（定时任务）列出这里的提醒和任务\n" +
			"- `forget me`（忘记我）把你从我的记忆中删除\n" +
			"- `help`（帮助）显示本说明\n\n我能为你使用的工具：%s"},
	Stopped:       {"Stopped. Ask again whenever you like.", "已停止，随时可以再问我。"},
	NothingToStop: {"I'm not working on anything of yours in this thread.", "本话题中没有正在处理的你的问题。"},
	WasReset:      {"I'm starting this thread afresh. Ask away.", "本话题已重新开始，请提问。"},
	MayNotReset: {
		"Only the person who began this thread or an admin can reset it; start a new thread instead.",
		"只有话题发起人或管理员可以重置；请另开一个话题。"},

	Facts:   {"What I remember here:", "我在这里记住的内容："},
	NoFacts: {"I remember nothing here yet. Ask me to remember something.", "我在这里还没有记住任何内容，可以让我记住一些事。"},
	ConfirmErasure: {
		"This removes your messages and files, my answers to them and the facts that you told me from my memory, " +
			"everywhere and for good. The chat itself stays as it is. Press the button within 15 minutes to go on.",
		"这会从我的记忆中永久删除你在各处的消息和文件、我对它们的回答，以及你让我记住的内容。聊天记录本身不受影响。请在 15 分钟内按按钮确认。"},
	Erased: {"Done: I have forgotten what you told me.", "已完成：我已忘记你告诉我的内容。"},

	NoJobs:       {"Nothing is scheduled here. Ask me to remind you of something, or to post something regularly.", "这里没有定时任务。可以让我提醒你，或定期发布内容。"},
	MoreJobs:     {"There are more jobs here than I list; yours come first.", "这里还有更多任务未列出，你的任务排在最前。"},
	JobCancelled: {"That job is cancelled.", "该任务已取消。"},
	JobGone:      {"That job has already ended.", "该任务已经结束。"},
	JobNotYours:  {"Only its creator or an admin can cancel that job.", "只有创建者或管理员可以取消该任务。"},
	JobPaused: {
		"I've paused a scheduled job that failed three times in a row; say `schedules` to me to see or cancel it, and set it up again.",
		"一个定时任务连续失败三次，已暂停；对我说 `定时任务` 可以查看或取消，然后重新设置。"},
	CallingModerators: {"Could a moderator take a look at this?", "请版主看一下这个问题。"},
	Solved:            {"✅ Marked as solved.", "✅ 已标记为解决。"},

	NotAllowed: {
		"I'm not set up to answer you here; ask whoever runs me for access.",
		"我没有被设置为在这里回答你，请联系管理员开通权限。"},
	TooBusy: {
		"Too many questions are waiting; ask again in %s.",
		"排队的问题太多，请在 %s 后再问。"},
	ChannelBudget: {
		"This channel has reached its daily usage limit; ask again in %s.",
		"本频道已达到今日的用量上限，请在 %s 后再问。"},
	TooFast: {
		"You've reached the limit of messages per minute; ask again in %s.",
		"你已达到每分钟提问次数的上限，请在 %s 后再问。"},
	UserBudget: {
		"You've reached your daily usage limit; ask again in %s.",
		"你已达到今日的用量上限，请在 %s 后再问。"},
	TotalBudget: {
		"I've reached my daily usage limit; ask again in %s.",
		"我已达到今日的总用量上限，请在 %s 后再问。"},

	Request:  {"May I run %s for %s, with these arguments?", "我可以用以下参数运行 %s 吗？提问人：%s。"},
	SeeAbove: {"(All of them are just above, in %s.)", "（完整内容见上方的 %s。）"},
	RequestSent: {
		"I've asked for approval to run %s, and will go on once it is decided.",
		"我已申请运行 %s，审批之后会继续。"},
	WasApproved: {"✅ Approved by %s.", "✅ 已批准，审批人：%s。"},
	WasDenied:   {"🚫 Denied by %s.", "🚫 已拒绝，审批人：%s。"},
	Lapsed:      {"This request has ended without a decision.", "此申请已结束，未作审批。"},
	Written:     {"An approved action had already started, so check its effect first.", "已批准的操作已经开始执行，请先确认其结果。"},
	Undecided: {
		"Nobody decided within a day, so I did not run it; ask again if you still want it.",
		"一天内无人审批，因此没有运行；如仍需要，请再问一次。"},

	Unread:          {"(I could not read %s: %s.)", "（我无法读取 %s：%s。）"},
	Unseen:          {"(This model cannot see images, so I answered without them.)", "（当前模型无法查看图片，回答未参考图片。）"},
	FileTooLarge:    {"it is too large; the limit is %s", "文件过大，上限为 %s"},
	FileUnsupported: {"I read text, code, PDF and image files", "我只能读取文本、代码、PDF 和图片"},
	FileEmpty:       {"it holds no text", "其中没有文字"},
	FileDamaged:     {"it is damaged or encrypted", "文件已损坏或已加密"},
	FileEncoding:    {"please save it as UTF-8", "请另存为 UTF-8 编码"},
	FileUnavailable: {"it could not be downloaded", "无法下载该文件"},

	ModelDown: {
		"I couldn't get an answer from the model; please try again in a few minutes.",
		"暂时无法从模型获得回答，请过几分钟再试。"},
	ModelMisconfigured: {
		"The model rejected my request; please ask whoever runs me to look up this turn in my console.",
		"模型拒绝了我的请求，请联系管理员在控制台查看这次对话。"},
	ModelNoCredit: {
		"The model's account is out of credit; please ask whoever runs me to top it up.",
		"模型账户的额度已用完，请联系管理员充值。"},
	ModelTooLong: {
		"That is too long for the model; please ask with less text.",
		"内容超出了模型的长度上限，请精简后再问。"},
	ModelFiltered: {
		"The model's content filter stopped the answer; please put the question another way.",
		"回答被模型的内容过滤拦截了，请换一种问法。"},
	ModelEmpty: {
		"The model gave no answer; please ask again, perhaps in other words.",
		"模型没有给出回答，请换个说法再问一次。"},
	Broken: {
		"Something kept going wrong while I worked on this; please ask again.",
		"处理这个问题时反复出错，请再问一次。"},
}

// For returns the phrase in the language of a sample of someone's writing, with its blanks filled.
func (p Phrase) For(sample string, blanks ...string) string {
	text := wordings[p].english
	if isChinese(sample) {
		text = wordings[p].chinese
	}
	var filled strings.Builder
	for _, blank := range blanks {
		if before, after, found := strings.Cut(text, "%s"); found {
			filled.WriteString(before + blank)
			text = after
		}
	}
	return filled.String() + text
}

// Sample returns the shortest sample that has the language of a text.
func Sample(text string) string {
	if isChinese(text) {
		return "中"
	}
	return ""
}

// Count writes a number with an English noun, whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// OneLine keeps another's text from breaking a line or driving a terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Length writes a length of time, rounded up.
func Length(d time.Duration) string {
	if d <= time.Minute {
		return fmt.Sprintf("%d s", max(1, (d+time.Second-1)/time.Second))
	}
	minutes := (d + time.Minute - 1) / time.Minute
	if minutes < 60 {
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}

// isChinese tells Chinese from Japanese and Korean, and from English that names something in Chinese.
func isChinese(text string) bool {
	han, other := 0, 0
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			return false
		case unicode.Is(unicode.Han, r):
			han++
		case unicode.IsLetter(r):
			other++
		}
	}
	return han*5 > other // a character says about as much as five letters
}
