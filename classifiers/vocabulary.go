package classifiers

// wordGroup is words that say the same thing, in many languages. A "*" lets a
// word go on, and a "_" stands for a space or a hyphen. Case and accents do not
// matter. Of the words that fit at one place, only the longest counts.
type wordGroup struct {
	says  cue
	words string
}

func vocabulary() []wordGroup { return append(secretWords(), ordinaryWords()...) }

//nolint:misspell // most of these are not English
func secretWords() []wordGroup {
	return []wordGroup{
		{noun, `code codes pin pins pincode código códigos codice codici codi codul cod kod* kood* kóð* kòd kowd msimbo côd ikhodi
			six_digits 6_digits
			код* рамз* κωδικ* կոդ* კოდ mã_của_bạn mã_số mã_này nhập_mã
			码 碼 代码 代碼 コード 코드 รหัส رمز كود کد کوڈ קוד कोड কোড குறியீ కోడ్ ಕೋಡ್ കോഡ કોડ ਕੋਡ ኮድ කේත កូដ ລະຫັດ ကုဒ် सङ्केत`},
		{secretNoun | noun, `otp otps totp passcode* pass_code* mtan smstan pushtan tac_code nombor_tac kod_tac ihre_tan die_tan tan_lautet tan_code tan_nummer access_code* sms_code* smscode* sms_kod*
			2fa_code* mfa_code* auth_code* guard_code* backup_code* login_token* reset_token* sign_in_token* security_token magic_code*
			device_code pairing_code unlock_code* registration_code* signup_code* sign_up_code* secret_code* launch_code
			zugangscode* zugriffscode* freigabecode* toegangscode* code_d'accès code_secret código_de_acceso código_de_acesso codice_di_accesso
			clave_dinámica clave_de_acceso clave_de_seguridad clave_temporal kod_dostępu код_доступ* přístupový_kód
			mã_xác_minh mã_xác_thực mã_xác_nhận mã_đăng_nhập mã_bảo_mật mã_kích_hoạt mã_otp
			رمز_پویا رمز_دوم 验证码 驗證碼 校验码 校驗碼 动态码 動態碼 动态密码 動態密碼 认证码 認證碼 确认码 確認碼 激活码 登录码 随机码 短信码 检验码
			認証コード 認証番号 確認コード 確認番号 パスコード 暗証番号 ワンタイム 인증번호 인증_번호 인증코드 인증_코드 확인_코드 보안코드 ओटीपी ওটিপি`},
		{password, `password* passphrase passwort* kennwort* wachtwoord* mot_de_passe contraseña* clave senha* palavra_passe contrasenya
			parola* parol* hasło hasła heslo hesla geslo gesla lozink* jelszó* jelszav* salasan* lösenord* passord* adgangskode* şifre*
			slaptažod* pasahitz* kata_sandi sandi kata_laluan mật_khẩu nenosiri парол* лозинк*
			wagwoord* salasõn* lykilorð* fjalëkalim* cyfrinair* pasfhocal pasvort* contrasinal* lozinc* şifrə* құпия_сөз* нууц_үг* գաղտնաբառ* პაროლ συνθηματικ*
			رمز_عبور كلمة_مرور پاس_ورڈ संकेतशब्द கடவுச்சொல் పాస్వర్డ్ ಪಾಸ್ವರ್ಡ್ പാസ്വേഡ මුරපද ពាក្យសម្ងាត់ ລະຫັດຜ່ານ စကားဝှက် የይለፍ
			密码 密碼 口令 パスワード 비밀번호 รหัสผ่าน كلمة_المرور كلمة_السر گذرواژه پاسورڈ סיסמ पासवर्ड পাসওয়ার্ড`},
		{figure, `number token key nummer nombor nomor nambari numéro numero номер`},
		{signIn, `sign_in signin signing_in sign_into sign_on sign_up signup log_in login* log_into logging_in log_on logon sign_you_in log_you_in sign_me_in log_me_in
			anmeld* anzumelden einlog* einzuloggen inlog* in_te_loggen aanmeld* connexion connecter connectez identifiez
			iniciar_sesión inicia_sesión inicie_sesión inicio_de_sesión acceder ingresar iniciar_sessão acessar entrar accedi accedere accesso
			logowani* zalog* přihlá* přihlas* prihlá* prijav* bejelentkez* belépés* kirjaut* logga_in logg_inn logge_inn log_ind logge_ind innlogg*
			giriş* oturum_aç* conectare masuk đăng_nhập prisijung* pieteikšan* sisselogi* kuingia вход* войти войдите вхід* увійти σύνδεσ* συνδεθ*
			登录 登入 登錄 登陆 ログイン サインイン 로그인 เข้าสู่ระบบ الدخول ورود כניסה התחבר लॉगिन लॉग_इन साइन_इन লগইন
			daxil_ol* kirish* hyr mewngofnodi innskrá* saioa_hasi mag_sign_in vstop* кіру нэвтрэх најав* пријав* մուտք* შესვლა لاگ_ان سائن_ان लगइन লগ_ইন সাইন_ইন લૉગિન લોગિન સાઇન_ઇન ਲੌਗਇਨ ਲਾਗਿਨ ਸਾਈਨ_ਇਨ ଲଗଇନ
			உள்நுழை లాగిన్ సైన్_ఇన్ ಲಾಗಿನ್ ಸೈನ್_ಇನ್ ലോഗിൻ സൈൻ_ഇൻ පුරන්න පිවිසෙන්න ເຂົ້າສູ່ລະບົບ ចូលគណនី`},
		{verify, `verif* vérif* validate validation valider validar validación validação activate activation* aktivuj* aktivir* перевірте aktivləş* faollash* सक्रिय সক্রিয় સક્રિય செயல்படுத்த సక్రియ ಸಕ್ರಿಯ സജീവമാക്ക සක්රිය ధ్రువీకరణ فعالسازی فعال_سازی הפעלת เปิดใช้งาน aktifleştir* aktiviz* activează activați aktywow* активуй* идэвхжүүл* 활성화 有効化 kuthibitisha activer activez activar activa activación
			ativar ative ativação attiva* aktivier* aktiver* aktivac* aktivál* aktivasi aktywa* aktywu* activeer* activatie* aktivoi* etkinleştir*
			weryfik* zweryfik* ověř* overova* overen* overte provjer* ellenőrz* vahvist* varmenn* doğrula* tasdiq* təsdiq* patvirtin* apstiprin* kinnit*
			pengesahan sahkan uthibitisho thibitisha staðfest* egiazta* xác_minh xác_thực kích_hoạt
			верифи* провероч* проверк* перевірк* актива* актыв* активир* активув* растау επαλήθευ* ενεργοπο* հաստատ* დადასტურ
			验证 驗證 激活 啟用 認証 本人確認 인증 ยืนยัน تحقق تفعيل تأیید تایید تصدیق אימות אמת सत्याप वेरिफ যাচাই சரிபார் ధృవీకరణ ማረጋገጫ ಪರಿಶೀಲ ચકાસ ਪੁਸ਼ਟੀ पडताळ प्रमाणीकरण ផ្ទៀងផ្ទាត់`},
		{once, `one_time onetime single_use one_off temporary einmal* eenmalig* tijdelijk* usage_unique temporaire un_solo_uso uso_único temporal
			temporári* monouso temporane* jednoraz* jednokrat* engångs* engangs* kertakäyt* tek_kullanım* egyszer_használ* sekali_pakai satu_kali dùng_một_lần
			одноразов* разов* временн* еднократ* μίας_χρήσης 一次性 临时 臨時 일회용 임시 لمرة_واحدة یکبار חד_פעמי`},
		{once | linkWord, `magic_link* lien_magique enlace_mágico link_mágico magischer_link link_magico マジックリンク`},
		{reset, `reset resetting resetten reset* recover recovery unlock zurücksetz* zurückzusetzen wiederherstell* réinitialis* récupér*
			restablec* recuper* redefin* repor reimpost* ripristin* restablir herstel* opnieuw_in* zreset* odzysk* obnov* ponastav* visszaáll* helyreáll*
			återställ* tilbakestill* nulstil* palaut* nollaa* sıfırla* atur_ulang đặt_lại atkur* lähtest* atiestat*
			сброс* восстанов* скинут* скидан* відновл* възстанов* нулиран* επαναφορ*
			entsperr* freischalt* débloqu* déverrouill* desbloque* sblocc* ontgrendel* ontsluit* odblok* odemk* odomk* otključ* odkl* debloc* felold* lås_upp låsa_upp lås_op* låse_op*
			atblok* atrakin* kilidi* buka_kunci mở_khóa разблок* разблак* আনলক розблок* отключв* откључ* ξεκλειδ* 解锁 解鎖 ロック解除 잠금_해제 ปลดล็อ
			重置 重設 找回 再設定 リセット 재설정 รีเซ็ต إعادة_تعيين استعادة بازنشانی بازیابی איפוס לאפס रीसेट`},
		{reset | password, `new_password choose_a_password set_your_password set_a_password set_password create_your_password create_a_password
			change_your_password change_my_password neues_passwort nouveau_mot_de_passe nueva_contraseña nova_senha nuova_password
			nieuw_wachtwoord nowe_hasło nové_heslo yeni_şifre новый_пароль 新密码 新しいパスワード 새_비밀번호`},
		{secure, `security authenticat* authoriz* authoris* 2fa mfa two_factor two_step 2_step multi_factor identity it's_you it's_really_you
			sicherheits* authentifi* sécurité seguridad segurança seguretat sicurezza autentic* autentif* autentis* autoriz* autoris* autoryz* uwierzyteln*
			beveiligings* bezpieczeństwa bezpečnostn* biztonsági hitelesít* säkerhets* sikkerhe* turva* güvenlik securitate keamanan sigurnosn* varnostn* saugos drošības
			безопасност* безпеки авториз* аутентиф* защитн* ασφαλείας 安全 授权 セキュリティ 보안 ความปลอดภัย الأمان امنیتی אבטחה सुरक्षा`},
		{confirm, `confirm* approve stadfest* tabbatar bestätig* bevestig* conferm* potwierd* potvr* potrd* megerősít* bekräft* bekreft* bekræft* onay* konfirm* xác_nhận
			kumpirm* ikumpirma cadarnh* deimhni* berretsi* подтвер* пацвердз* баталгааж* підтверд* потвър* потврд* επιβεβα* 确认 確認 확인 تأكيد אישור לאשר पुष्टि নিশ্চিত உறுதி నిర్ధార ದೃಢೀಕರ സ്ഥിരീകര තහවුරු បញ្ជាក់ ຢືນຢັນ အတည်ပြု`},
		{invite, `invite invited invitation einladung eingeladen invité invitación invitado convite convid* invito invitato uitnodiging uitgenodigd zaprosz* pozvánk* приглашени*
			invitasjon* inviter* invitere* inbjud* bjudit kutsu* kutse* meghív* invitați* invitat* davet* dəvət* pozivnic* poziv* pozvan* povabil* vabilo ielūg* uzaicin* pakviet* pakvies* kvietim*
			undangan mengundang diundang jemputan menjemput imbitasyon imbitahan inimbitahan mwaliko umealikwa uitnodig* gonbida* ftes* boð boðið gwahodd* lời_mời mời_bạn taklif*
			пригласи* приглаша* запрош* запроси* покан* позивниц* шақыр* урилга πρόσκλησ* προσκάλ* հրավ* მოწვევ دعوة لدعوتك دعوت הזמין מוזמן आमंत्र निमंत्र आमन्त्र আমন্ত্র અમંત્ર આમંત્ર ਸੱਦਾ ନିମନ୍ତ୍ର
			அழைப்ப ఆహ్వాన ಆಹ್ವಾನ ക്ഷണ ආරාධනා คำเชิญ เชิญคุณ អញ្ជើញ 邀请 邀請 招待 초대`},
		{account, `account accounts akaunt* akanti уліков* একাউন্ট konto* konta konts kontu compte cuenta conta contul* hesab* hesap* akun akaun tilisi tilin tilille tunnu* paskyr* fiók* účet účt* račun* nalog*
			rekening llogari* reikning* aðgang* cyfrif cuntas tài_khoản akaunti hisob*
			аккаунт* акаунт* учётн* обліков* профил* налог сметка тіркелгі* бүртгэл* λογαριασμ* հաշիվ* հաշվ* ანგარიშ
			账户 帐户 账号 帐号 帳號 帳戶 賬戶 アカウント 계정 حساب اکاؤنٹ חשבון खाता खाते অ্যাকাউন্ট கணக்க ఖాతా ಖಾತೆ അക്കൗണ്ട ගිණුම บัญชี ບັນຊີ គណនី အကောင့ መለያ`},
		{mailbox, `email* e_mail* address subscription registration device team workspace organization adres* correo indirizzo e_post* epost* sähköposti*
			почт* пошт* адрес* имейл* 邮箱 郵箱 邮件 郵件 メール 이메일 อีเมล بريد ایمیل אימייל ईमेल`},
		{verify | account, `set_up_account set_up_your_account account_setup create_account create_your_account complete_your_registration
			complete_registration finish_signing_up claim_your_account`},
		{warning, `not_tell don't_tell never_tell not_share don't_share dont_share never_share not_give don't_give not_disclose not_forward don't_forward with_anyone to_anyone never_ask
			didn't_request not_request didn't_ask not_ask_for didn't_try not_try_to didn't_make not_make_this not_initiate didn't_initiate didn't_sign not_sign_up didn't_create not_create_an
			wasn't_you was_not_you not_recognize not_recognise ignoreer* ignorir* ignorē* ignorat* huomiotta overse bortse ignore_this disregard_this safely_ignore* only_be_used_once works_once
			ignorier* niemandem nicht_weiter* nicht_angefordert ignorer ignorez ne_partagez ne_le_partagez ne_communiquez ne_le_communiquez
			ignora ignorar ignorá* ignorálo no_compartas no_lo_compartas no_comparta no_solicit* não_compartilhe não_partilhe não_solicit* non_condivid* non_hai_richiesto
			negeren negeer met_niemand zignor* nikomu ignoruj* ignorera ignorere figyelmen_kívül paylaşma* kimseyle abaikan jangan bỏ_qua không_chia_sẻ
			никому нікому игнорир* проигнорир* ігнор* проігнор* не_сообщайте не_запрашивали αγνοήσ*
			请勿 請勿 切勿 泄露 洩漏 忽略 非本人 心当たり 無視 第三者 무시 타인 ห้าม تجاهل تشارك نادیده התעלם שתף साझा अनदेखा
			नज़रअंदाज़ दुर्लक्ष উপেক্ষা અવગણ ਅਣਡਿੱਠ ଅଣଦେଖା புறக்கணி విస్మరి ನಿರ್ಲಕ್ಷಿ അവഗണി නොසලකා نظر_انداز เพิกเฉย mengabaikan balewalain puuza* prezr* zanemar* se_bort à_personne`},
		{expiry, `expir* valid_for valid_until gültig* läuft_ab valable válid* caduc* vence scade* geldig verloopt vervalt ważny wygas* platn* platí vyprší érvényes
			giltig gyldig voimassa vanhen* geçerli valabil berlaku kedaluwarsa hết_hạn hiệu_lực действ* дійсн* истека* ισχύει λήγει
			有效 过期 過期 有効 유효 만료 หมดอายุ صالح معتبر תוקף मान्य`},
		{expiry | unit, `minutes minute min mins minuten minutos minuti minut* dakika menit phút perc минут* хвилин* 分钟 分鐘 分間 분`},
		{enter, `enter entering use using type input paste copy provide geben gib eingeben verwende* nutze* saisi* entrez utilise* introdu* ingresa ingrese usa utiliza
			insira digite inserisci voer gebruik wpisz wprowadź użyj zadej* ange indtast skriv syötä girin masukkan gunakan nhập
			введи* введіть использу* 输入 輸入 入力 입력 กรอก أدخل استخدم وارد הזן दर्ज`},
		{your, `your ur dein deine ihr ihre votre ton tu su seu teu sua tuo je jouw uw twój váš tvůj vaš din ditt dit sinun anda kamu ваш твой 您 你`},
		{linkWord, `link* lingi* skakel lenk* ligil* لنک hlekk* sait* nuorod* povezni* povezav* hivatkoz* pautan keçid* havola* ligação enllaç estek* dolen lidhje* kiungo
			линк* връзк* спасылк* сілтеме* հղում* ბმულ লিঙ্ক இணைப்ப లింక్ සබැඳි តំណ ລິ້ງ לינק
			 button url lien bouton enlace botón botão pulsante knop odkaz* länk* lenke* bağlantı* tautan liên_kết ссылк* посилан* кнопк* σύνδεσμ*
			链接 連結 リンク ボタン 링크 버튼 ลิงก์ رابط پیوند لینک קישור लिंक`},
	}
}
