"""Refuses a notifier's URL that cannot work, or that would reach into the machine that sends."""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address
from urllib.parse import unquote, urlsplit

from headrace.definitions.name_characters import LETTERS
from headrace.definitions.spelling import Speller

# Apprise is too large to load for a check, so its schemes are listed. A test compares the two.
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

LOCAL = frozenset(
    {"blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
)
NEEDS_FILES = frozenset({"vapid"})
FILE_OPTIONS = frozenset({"keyfile", "subfile", "pgpkey", "pgppub", "pgpprv"})
# For other services, a template is the name of one that they hold.
TEMPLATE_IS_FILE = frozenset(
    {"discord", "guilded", "slack", "telegram", "tgram", "workflow", "workflows"}
)
# Apprise reads its options from these services' own webhooks too.
OWN_HOSTS = {
    "slack": re.compile(r"hooks\.slack(-gov)?\.com"),
    "discord": re.compile(r"discord(app)?\.com|(media\.)?guilded\.gg"),
    "workflow": re.compile(r".*\.(logic\.azure|powerplatform|appsplatform)\..*"),
}
WEB = ("http", "https")
START = re.compile(r"\s*([^:/\s]*):/*([^/?#:]*)")
HOST = re.compile(r"[^/]*//(?:[^/?#]*@)?(?:\[([^\]]*)\]|([^/?#:]*))")
HOST_NAME = re.compile(rf"[{LETTERS}.:%-]+")
# Where AWS over IPv6, Alibaba and Google serve credentials, outside the link-local ranges.
METADATA_HOSTS = ("fd00:ec2::254", "100.100.100.200", "metadata.google.internal")
LINK_LOCAL = "leads to a link-local address, such as those at which clouds hand out credentials"


def is_link_local(host: str) -> bool:
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return host.lower().removesuffix(".") in METADATA_HOSTS
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_link_local or str(address) in METADATA_HOSTS


def scheme_fault(url: str) -> str | None:
    """In words that follow "the URL", like those below."""
    scheme, separator, rest = url.strip().lower().partition("://")
    if not separator or not re.fullmatch(r"[a-z0-9+.-]{1,32}", scheme):
        return "must start with a scheme, such as https:// or mailto://"
    if scheme not in WEB and scheme not in SCHEMES:
        hint = Speller([f"{each}://" for each in (*WEB, "mailto", "mailtos", "slack")]).hint
        advice = hint(f"{scheme}://") or " Use https://, mailto:// or another scheme of Apprise"
        return f"starts with {scheme}://, which is no service that Apprise has.{advice}"
    return None if rest else f"has nothing after {scheme}://"


def webhook_fault(url: str) -> str | None:
    """For a URL that has no references left in it."""
    if url.strip().lower().partition("://")[0] not in WEB:
        return None
    try:
        parts = urlsplit(url.strip())
        is_sound = parts.port != 0 and HOST_NAME.fullmatch(parts.hostname or "")
    except ValueError:
        is_sound = False
    return None if is_sound else "is not a valid web address. Check its host and its port"


def refusal(url: str) -> str | None:
    """What is wrong with it, in words that follow "the URL" and show none of its secrets."""
    if not (start := START.match(url.lower())):
        return None
    if (named := HOST.match(url)) and is_link_local(named[1] or named[2] or ""):
        return LINK_LOCAL
    scheme, host = start.groups()
    if scheme in WEB:
        scheme = next((name for name, own in OWN_HOSTS.items() if own.fullmatch(host)), "")
    options = re.split("[&;]", url.partition("?")[2])
    names = (unquote(name[:1] + name[1:].replace("+", " ")) for name in options)
    return refusal_of(scheme, (name.partition("=")[0] for name in names)) if scheme else None


def refusal_of(scheme: str, options: Iterable[str]) -> str | None:
    if scheme in LOCAL:
        return (
            f"starts with {scheme}://, which acts on the machine that sends. "
            "Use mail, a chat service or a webhook"
        )
    if scheme in NEEDS_FILES:
        return f"starts with {scheme}://, which needs files on the machine that sends"
    for name in (option.strip().lower() for option in options):
        if name in FILE_OPTIONS or (name == "template" and scheme in TEMPLATE_IS_FILE):
            return (
                f'has the option "{name}", which reads a file on the machine that sends. Remove it'
            )
    return None
