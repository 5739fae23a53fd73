"""The schemes of Apprise's services. It is too large to load for a check; a test compares them."""

_LISTED = """
    46elks acs amqp amqps anypush apprise apprises aprs atalk awswhatsapp azure bale bark barks
    betterstack blink1 bluesky brevo bsky bulksms bulkvs burstsms callmebot callmemcp chanify
    clickatell clicksend cliq cm cups cupss d7sms dapnet dbus deltachat deltachats dingtalk
    discord dot eight00com elks emby embys enigma2 enigma2s evolution evolutions exotel fcm
    feishu firehydrant flock flowtriq flowtriqs fluxer fluxers form forms freemobile gchat gio
    github glib gnome goalert goalerts gorush gorushs gotify gotifys groundmail groupme growl
    guilded gupshup hassio hassios httpsms humhub humhubs ifttt ilert incidentio infobip
    instagram ipp ipps irc ircs jellyfin jellyfins jira join json jsons kakao kakaotalk kaleyra
    kavenegar kde klr kodi kodis kook kudosity kumulos lametric lametrics lark lauther lfg line
    macosx mailersend mailgun mailto mailtos mastodon mastodons matrix matrixs max misskey
    misskeys mmost mmosts mobilemessage mobilemsg mqtt mqtts msg91 msgbird ncloud nclouds nctalk
    nctalks nexmo nextmsg nostr notica noticas notifiarr notifico notificos notifly notifyapp
    notifyre ntfy ntfys o365 octopush onebot onebots onesignal opsgenie opsimate opsimates opush
    pagerduty pagertree parsep parseps pbul pinglet pinglets pingram pjet pjets plivo postmark
    pover prowl psafer psafers push pushdeer pushdeers pushed pushme pushplus pushward pushy qq
    qt reddit resend revolt revolts ringc rocket rockets rsyslog ryver schan sendgrid sendpulse
    serwersms ses session sessions seven sfr signal signalgrid signals signl4 simplepush sinch
    slack smpp smpps smsc smseagle smseagles smsmanager smsmgr smstunnel smtp2go sns sogs
    sparetext sparetexts sparkpost spike splunk spugpush spush squadcast stackfield stoat stoats
    strmlabs synology synologys syslog taskade telegram telesign telnyx teltonika teltonikas
    textbee tgram threema toot toots trigv trigvs tweet twilio twist twitter vapid viber
    victorops vikunja vikunjas vk voipms vonage waha wahas webex wechat wecom wecombot whapi
    whatsapp windows wirepusher workflow workflows wpush wxpusher wxteams x xbmc xbmcs xmatters
    xml xmls xmpp xmpps youlmk zalo zcliq zohocliq zoom zulip
"""
SCHEMES = frozenset(_LISTED.split())
